# For drover ssh, uncomment this KeyPair, the machine's keyPairs and publicIp, and the Cluster's ingress.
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
  # keyPairs: [admin]
  networkInterfaces:
    - name: eth0
      ephemeral:
        network: lan
        # publicIp: true
  userData: |
    #cloud-config
    packages: [nginx]
