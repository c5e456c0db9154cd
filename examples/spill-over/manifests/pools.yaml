# The host that drover serve runs on is filled first. Give further hosts a pool like it, with spec.host.
apiVersion: drover/v1
kind: MachinePool
metadata: { name: local }
spec:
  driver: qemu
  priority: 10
  limits: { machines: 3 }
---
apiVersion: drover/v1
kind: Cluster
metadata: { name: overflow }
spec:
  cidr: 10.1.0.0/16
  huawei:
    region: ap-southeast-1
    projectId: your-project-id
    credentials: { secret: huawei, namespace: cloud }
---
apiVersion: drover/v1
kind: MachinePool
metadata: { name: cloud-a }
spec: { driver: huawei, cluster: overflow, zone: ap-southeast-1a, limits: { machines: 10 } }
---
# Used when the first zone is full or sold out.
apiVersion: drover/v1
kind: MachinePool
metadata: { name: cloud-b }
spec: { driver: huawei, cluster: overflow, zone: ap-southeast-1b, priority: -10, limits: { machines: 10 } }
