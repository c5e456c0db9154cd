// One object of each kind for the provider's tests, as first declared and as then changed in place.

import { generatePrivateKey } from "sshpk";
import { terraformName } from "../../src/resources/terraform-names.ts";
import { ACCOUNT } from "../huawei/fake/cloud.js";

const publicKey = () => `${generatePrivateKey("ed25519").toPublic().toString("ssh")}\n`;

/** Made beforehand, since no machine is given the Secret that has a Cluster's keys. */
export const USER_DATA = {
  apiVersion: "drover/v1",
  kind: "Secret",
  metadata: { name: "boot" },
  stringData: { config: "hunter2" },
};

/** Each is named "it", and they refer to each other by that plain name. `cloud` is the endpoint of a fake. */
export function samples({ repository, webhook, cloud }) {
  const inline = {
    class: "it",
    image: "it",
    keyPairs: ["it"],
    poolSelector: { stage: "any" },
    tolerations: [{ key: "spare", operator: "Exists" }],
    spread: { label: "stage" },
    readiness: { http: { port: 80 } },
    volumes: [{ name: "scratch", ephemeral: { size: "1Gi" } }],
    networkInterfaces: [{ name: "eth0", ephemeral: { network: "it" } }],
  };
  const machine = {
    ...inline,
    volumes: [...inline.volumes, { name: "data", volume: "it" }],
    networkInterfaces: [...inline.networkInterfaces, { name: "eth1", networkInterface: "it" }],
  };
  const secret = { secret: "it", key: "url" };
  const { region, projectId, ...keys } = ACCOUNT;
  const cluster = { cidr: "10.0.0.0/8", huawei: { region, projectId, endpoint: cloud, credentials: { secret: "it" } } };
  return {
    Machine: [
      // Too large for one HTTP/2 frame or window.
      { ...machine, userData: "hunter2".padEnd(200_000, "é") },
      {
        ...machine,
        userDataFrom: { secret: USER_DATA.metadata.name, key: "config" },
        spread: { label: "stage", group: "web", mode: "Soft" },
        power: "Off",
      },
    ],
    MachineSet: [
      { replicas: 2, template: { spec: { ...inline, userData: "hunter2" } } },
      {
        replicas: 3,
        maxSurge: "2",
        maxUnavailable: "50%",
        template: {
          metadata: { labels: { app: "worker" } },
          spec: { ...inline, userData: "hunter2, again", readiness: { tcp: { port: 22 }, failureThreshold: 1 } },
        },
      },
    ],
    MachineClass: [
      { cpu: "500m", memory: "1Gi" },
      { cpu: 2, memory: "2Gi", resources: { gpu: 1 }, architecture: "amd64" },
    ],
    MachinePool: [
      { driver: "simulated", limits: { resources: { gpu: 16 } } },
      {
        driver: "simulated",
        limits: { cpu: 64, memory: "64Gi", machines: 20, resources: { gpu: 16 } },
        cpuOvercommit: 1.1,
        taints: [{ key: "spare", effect: "NoSchedule" }],
      },
    ],
    Cluster: [
      cluster,
      {
        ...cluster,
        ingress: [{ from: "203.0.113.0/24", port: 22 }],
        loadBalancer: { selector: { app: "web" }, ports: [{ port: 80, targetPort: 8080 }] },
      },
    ],
    Image: [{ disk: "os.qcow2" }, { kernel: "vmlinuz", cmdline: "quiet", firmware: "UEFI" }],
    KeyPair: [{ publicKey: publicKey() }, { publicKey: publicKey() }],
    Network: [
      { cidr: "10.1.0.0/24", mtu: 1400, bridge: "br0", public: true, allocate: ["10.1.0.0/26"] },
      {
        cidr: "10.1.0.0/24",
        mtu: 1400,
        bridge: "br0",
        public: true,
        egress: true,
        gateway: "10.1.0.1",
        dns: ["10.1.0.53"],
        allocate: ["10.1.0.0/25"],
      },
    ],
    Volume: [{ size: "1Gi" }, { size: "2Gi" }],
    VolumeClass: [{ iops: 100 }, { folder: "fast", iops: 200, throughput: "100Mi", fixedSize: true }],
    // All its fields are immutable, so only its labels change.
    NetworkInterface: Array(2).fill({ network: "it", ip: "10.1.0.200", mac: "52:54:00:AB:34:56" }),
    PublicIP: [{}, {}],
    Secret: [
      { stringData: { url: webhook, ...keys, password: "hunter2" } },
      { stringData: { url: webhook, ...keys }, data: { password: btoa("hunter2") } },
    ],
    Source: [
      { url: repository },
      {
        url: repository,
        branch: "main",
        interval: "5m",
        namespaces: ["team"],
        kinds: ["Volume"],
        drift: "Report",
        webhook: { secret: "it" },
        freezes: [{ from: "2020-01-01T00:00:00Z", until: "2020-01-02T00:00:00Z", reason: "audit" }],
      },
    ],
    Alert: [
      { format: "slack", url: webhook },
      { format: "json", urlFrom: secret, signingKeyFrom: secret, events: ["Drift"], stuckAfter: "5m" },
    ],
  };
}

export function inSnakeCase(value) {
  if (Array.isArray(value)) return value.map(inSnakeCase);
  if (typeof value !== "object") return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      terraformName(key),
      key === "stringData" ? inner : inSnakeCase(inner),
    ]),
  );
}
