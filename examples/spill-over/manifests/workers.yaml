# Nothing here says where a worker runs.
apiVersion: drover/v1
kind: MachineSet
metadata: { name: worker }
spec:
  replicas: 5
  template:
    spec:
      class: small
      image: debian
      volumes:
        - { name: scratch, ephemeral: { size: 10Gi } }
      networkInterfaces:
        - { name: eth0, ephemeral: { network: lan } }
---
apiVersion: drover/v1
kind: MachineClass
metadata: { name: small }
spec: { cpu: 1, memory: 1Gi }
---
apiVersion: drover/v1
kind: Image
metadata: { name: debian }
spec:
  disk: debian-12-genericcloud-amd64.qcow2 # on a host
  huawei: { name: Debian 12.0.0 64bit } # in the cloud
---
apiVersion: drover/v1
kind: Network
metadata: { name: lan }
spec: { cidr: 10.1.0.0/24, egress: true }
