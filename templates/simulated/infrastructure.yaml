# Simulated pools run nothing and need nothing installed. Placement, addresses and volumes work as on real ones.
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: MachinePool
metadata:
  name: rack-1
  labels: { zone: a }
spec:
  driver: simulated
  limits: { cpu: 16, memory: 64Gi }
---
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: MachinePool
metadata:
  name: rack-2
  labels: { zone: b }
spec:
  driver: simulated
  limits: { cpu: 16, memory: 64Gi }
---
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: MachineClass
metadata:
  name: small
spec:
  cpu: 2
  memory: 4Gi
---
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: Network
metadata:
  name: lan
spec:
  cidr: 10.1.0.0/24
