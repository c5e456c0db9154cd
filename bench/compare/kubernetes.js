// etcd, kube-apiserver and kube-scheduler, with rate limits lifted and no kubelet or controller manager.
// A pod counts once a watch shows it bound to a node, which etcd has then stored.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { stringify } from "yaml";
import { filesOf } from "../fleet.js";
import { eventually, forAll, Http, MACHINE, POOL } from "./load.js";

const ETCD = "http://127.0.0.1:2379";
const SERVER = "https://127.0.0.1:6443";
const SCHEDULER = "https://127.0.0.1:10259";
const PODS = "/api/v1/namespaces/default/pods";
const BOUND = `${PODS}?fieldSelector=spec.nodeName!%3D`;
/** The cheapest form of a watch that is still JSON. */
const ONLY_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

const flagsOf = (flags) => Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
const sizeOf = ({ cpu, memoryGiB }) => ({ cpu: String(cpu), memory: `${memoryGiB}Gi` });
const objectOf = (kind, name, rest) => ({ apiVersion: "v1", kind, metadata: { name }, ...rest });

const podOf = (name) =>
  objectOf("Pod", name, {
    spec: { containers: [{ name: "machine", image: "none", resources: { requests: sizeOf(MACHINE) } }] },
  });

function nodeOf(name) {
  const room = { ...sizeOf(POOL), pods: "110" };
  return objectOf("Node", name, {
    status: { capacity: room, allocatable: room, conditions: [{ type: "Ready", status: "True" }] },
  });
}

async function startEtcd(processes) {
  processes.serve(
    "etcd",
    flagsOf({
      "data-dir": processes.path("etcd"),
      "listen-client-urls": ETCD,
      "advertise-client-urls": ETCD,
      "listen-peer-urls": "http://127.0.0.1:2380",
      // Otherwise the only member waits up to a second before it elects itself.
      "election-timeout": 100,
      "heartbeat-interval": 10,
      logger: "zap",
      "log-level": "error",
    }),
  );
  const etcd = new Http(ETCD);
  await eventually("etcd", () => etcd.send("GET", "/health"));
  return etcd;
}

async function startApiServer(processes, { token, certificate, key, accountKey }) {
  processes.serve(
    "kube-apiserver",
    flagsOf({
      "etcd-servers": ETCD,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      // With a reconciler, loopback may not be advertised.
      "endpoint-reconciler-type": "none",
      "cert-dir": processes.path("certificates"),
      "token-auth-file": processes.write("tokens.csv", `${token},bench,bench,system:masters\n`),
      "authorization-mode": "AlwaysAllow",
      "service-account-issuer": SERVER,
      "service-account-key-file": accountKey,
      "service-account-signing-key-file": accountKey,
      "service-cluster-ip-range": "10.96.0.0/24",
      // Both wait for the controller manager to do something.
      "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
      "enable-priority-and-fairness": false,
      "max-requests-inflight": 0,
      "max-mutating-requests-inflight": 0,
      profiling: false,
    }),
  );
  // The key is written after the certificate.
  await eventually("a certificate", () => existsSync(key));
  const api = new Http(SERVER, { token, ca: readFileSync(certificate) });
  await eventually("kube-apiserver", () => api.send("GET", "/readyz"));
  await eventually("the default namespace", () => api.send("GET", "/api/v1/namespaces/default"));
  return api;
}

async function startScheduler(processes, { kubeconfig, certificate, key }) {
  const config = processes.write("scheduler.json", {
    apiVersion: "kubescheduler.config.k8s.io/v1",
    kind: "KubeSchedulerConfiguration",
    leaderElection: { leaderElect: false },
    clientConnection: { kubeconfig, qps: 10_000, burst: 10_000 },
    enableProfiling: false,
    enableContentionProfiling: false,
  });
  const tls = { "tls-cert-file": certificate, "tls-private-key-file": key };
  processes.serve("kube-scheduler", flagsOf({ config, "bind-address": "127.0.0.1", ...tls }));
  const scheduler = new Http(SCHEDULER, { ca: readFileSync(certificate) });
  await eventually("kube-scheduler", () => scheduler.send("GET", "/readyz"));
}

function credentialsIn(processes) {
  const token = randomUUID();
  const certificate = processes.path("certificates/apiserver.crt");
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const named = (key, value) => [{ name: "bench", [key]: value }];
  return {
    token,
    certificate,
    key: processes.path("certificates/apiserver.key"),
    accountKey: processes.write("account.key", privateKey.export({ type: "sec1", format: "pem" })),
    kubeconfig: processes.write("kubeconfig", {
      apiVersion: "v1",
      kind: "Config",
      clusters: named("cluster", { server: SERVER, "certificate-authority": certificate }),
      users: named("user", { token }),
      contexts: named("context", { cluster: "bench", user: "bench" }),
      "current-context": "bench",
    }),
  };
}

async function start(processes, workload) {
  const credentials = credentialsIn(processes);
  const etcd = await startEtcd(processes);
  const api = await startApiServer(processes, credentials);
  await startScheduler(processes, credentials);
  const create = (name) => api.send("POST", PODS, podOf(name));
  let bound;

  const submitters = {
    files(names) {
      const files = filesOf("machine", names.length, (name) => stringify(podOf(name)));
      for (const [name, content] of Object.entries(files)) processes.write(`pods/${name}`, content);
      const flags = flagsOf({ kubeconfig: credentials.kubeconfig, validate: false, filename: "pods" });
      return () => processes.run("kubectl", ["apply", "--server-side", ...flags]);
    },
    requests: (names) => () => forAll(names, create),
  };

  return {
    version: async () => `${(await api.get("/version")).gitVersion}, etcd ${(await etcd.get("/version")).etcdserver}`,
    addPools: (names) => forAll(names, (name) => api.send("POST", "/api/v1/nodes", nodeOf(name))),
    async prepare(names) {
      bound = await api.arrivals(BOUND, ONLY_METADATA);
      const submit = submitters[workload](names);
      return () => Promise.all([bound(names.length), submit()]);
    },
    placeOne: (name) => Promise.all([bound(1), create(name)]),
    placements: async () => (await api.get(BOUND)).items.map(({ spec }) => spec.nodeName),
  };
}

export const kubernetes = { title: "Kubernetes", workloads: ["files", "requests"], start };
