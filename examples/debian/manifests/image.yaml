# The three files that build-image.sh makes.
apiVersion: drover/v1
kind: Image
metadata: { name: debian }
spec:
  disk: debian-12.qcow2
  kernel: debian-12.vmlinuz
  initrd: debian-12.initrd
  cmdline: root=LABEL=root rw console=ttyS0
