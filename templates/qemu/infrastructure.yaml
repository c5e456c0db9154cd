# The host that drover serve runs on. It needs qemu-system-x86_64 and qemu-img, and no root.
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: MachinePool
metadata:
  name: local
spec:
  driver: qemu
  # limits: { cpu: 8, memory: 16Gi }
---
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: MachineClass
metadata:
  name: small
spec:
  cpu: 1
  memory: 1Gi
---
# Any cloud-init image will do. This one is a file in the folder given to drover serve --images;
# a URL works too, with its sha256.
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: Image
metadata:
  name: debian
spec:
  disk: debian-12-genericcloud-amd64.qcow2
---
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: Network
metadata:
  name: lan
spec:
  cidr: 10.1.0.0/24
  # egress: true # lets guests reach the outside, and this host
