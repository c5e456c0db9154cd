apiVersion: drover/v1
kind: MachinePool
metadata: { name: local }
spec: { driver: qemu }
---
apiVersion: drover/v1
kind: MachineClass
metadata: { name: small }
spec: { cpu: 1, memory: 512Mi }
---
apiVersion: drover/v1
kind: Network
metadata: { name: lan }
spec: { cidr: 10.1.0.0/24 }
