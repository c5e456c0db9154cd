# A VPC with a NAT gateway in Huawei Cloud. Both it and the machines cost money.
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: Cluster
metadata:
  name: main
spec:
  cidr: 10.1.0.0/16
  # identity: a-word-of-your-own # tells it from a cluster of the same name, range and access key
  # ingress: # nothing gets in without a rule
  #   - { from: 203.0.113.0/24, port: 22 }
  loadBalancer:
    selector: { app: web }
    ports: [{ port: 80 }]
    # public: true # opens its ports to the world
  huawei:
    region: ap-southeast-1
    projectId: your-project-id
    credentials: { secret: huawei, namespace: cloud } # kept out of Git, and of the machines' namespace
---
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: MachinePool
metadata:
  name: cloud-a
spec:
  driver: huawei
  cluster: main
  zone: ap-southeast-1a
  limits: { machines: 10 } # a cap on the bill
---
# The smallest flavor that fits, unless huawei names one.
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: MachineClass
metadata:
  name: small
spec:
  cpu: 1
  memory: 1Gi
  # huawei: { flavor: s6.small.1 }
---
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: Image
metadata:
  name: debian
spec:
  huawei: { name: Debian 12.0.0 64bit }
---
# It becomes a subnet, so it lies within the cluster's cidr.
# yaml-language-server: $schema=./drover.jsonschema
apiVersion: drover/v1
kind: Network
metadata:
  name: lan
spec:
  cidr: 10.1.0.0/24
  egress: true
