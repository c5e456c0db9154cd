apiVersion: drover/v1
kind: Machine
metadata: { name: debian-1 }
spec:
  class: small
  image: debian
  bootDiskSize: 4Gi
  keyPairs: [me]
  readiness: { tcp: { port: 22 } } # Ready, and so drover wait, means that sshd answers
  volumes:
    - { name: data, ephemeral: { size: 1Gi } }
  networkInterfaces:
    - { name: eth0, ephemeral: { network: lan } }
  userData: |
    #cloud-config
    fs_setup:
      - { device: /dev/disk/by-id/virtio-data, filesystem: ext4, label: data, partition: none }
    mounts:
      - [LABEL=data, /srv/data]
    write_files:
      - { path: /etc/motd, content: "Booted by drover from a git push.\n" }
