# For drover ssh, uncomment this KeyPair and the machine's keyPairs before the first boot.
# apiVersion: drover/v1
# kind: KeyPair
# metadata:
#   name: admin
# spec:
#   publicKey: the line in ~/.ssh/id_ed25519.pub
---
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: Machine
metadata:
  name: web-1
  labels: { app: web }
spec:
  class: small
  image: debian
  bootDiskSize: 10Gi
  # keyPairs: [admin]
  readiness: { tcp: { port: 22 } } # Ready, and so drover wait, means that sshd answers
  volumes:
    - { name: scratch, ephemeral: { size: 1Gi } } # comes and goes with the machine
  networkInterfaces:
    - { name: eth0, ephemeral: { network: lan } }
  userData: |
    #cloud-config
    final_message: web-1 is up
