# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: Machine
metadata:
  name: web-1
  labels: { app: web }
spec:
  class: small
  disposable: true # its disks may be thrown away without asking
  volumes:
    - { name: scratch, ephemeral: { size: 1Gi } } # comes and goes with the machine
  networkInterfaces:
    - { name: eth0, ephemeral: { network: lan } }
---
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: Machine
metadata:
  name: db-1
  labels: { app: db }
spec:
  class: small
  poolSelector: { zone: b }
  volumes:
    - { name: data, volume: db-data }
  networkInterfaces:
    - { name: eth0, ephemeral: { network: lan, ip: 10.1.0.10 } }
---
# A standalone volume outlives the machine that uses it.
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: Volume
metadata:
  name: db-data
spec:
  size: 20Gi
