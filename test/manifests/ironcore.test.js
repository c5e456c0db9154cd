import { expect, test } from "vitest";
import {
  documents,
  EPHEMERAL_VIP,
  ironcore,
  ironMachine,
  read,
  templatedNic,
  templatedVolume,
} from "../support/ironcore.js";

async function only(text) {
  const { objects, errors } = await read({ "a.yaml": text });
  expect(errors).toEqual([]);
  return objects[0];
}

const errorsIn = async (text) => (await read({ "a.yaml": text })).errors;
const disk = { volumeClassRef: { name: "fast" }, resources: { storage: "8Gi" } };
const osImage = { image: "registry.example/os/base:1.10", architecture: "amd64" };

test("a Machine with every kind of volume and interface", async () => {
  const spec = {
    machinePoolRef: { name: "rack-1" },
    machinePoolSelector: { zone: "a" },
    power: "Off",
    tolerations: [{ key: "spare", operator: "Exists", effect: "NoSchedule" }],
    ignitionRef: { name: "boot" },
    guestConfig: { hostname: "front" },
    efiVars: [],
    volumes: [
      { ...templatedVolume("root", { ...disk, dataSource: { osImage } }, { creationTimestamp: null }), device: "oda" },
      { name: "data", volumeRef: { name: "pgdata" }, device: "odb" },
      { name: "tmp", emptyDisk: {} },
      { name: "tools", localDisk: { sizeLimit: "2Gi", image: "tools:1" } },
    ],
    networkInterfaces: [
      templatedNic("eth0", { ips: [{ value: "10.0.0.1" }], virtualIP: EPHEMERAL_VIP }, { labels: { role: "front" } }),
      templatedNic("eth1", {
        ips: [{ ephemeral: { prefixTemplate: { spec: { ipFamily: "IPv4", prefixLength: 32 } } } }],
      }),
      { name: "eth2", networkInterfaceRef: { name: "spare" } },
    ],
  };
  expect(await only(ironMachine("web", spec, { namespace: "shop", creationTimestamp: null }))).toEqual({
    apiVersion: "drover/v1",
    kind: "Machine",
    metadata: { name: "web", namespace: "shop" },
    spec: {
      class: "small",
      pool: "rack-1",
      poolSelector: { zone: "a" },
      power: "Off",
      tolerations: spec.tolerations,
      userDataFrom: { secret: "boot", key: "ignition.yaml" },
      hostname: "front",
      volumes: [
        { name: "root", ephemeral: { class: "fast", size: "8Gi", image: osImage.image } },
        { name: "data", volume: "pgdata" },
        { name: "tmp", ephemeral: { size: "10Gi" } },
        { name: "tools", ephemeral: { size: "2Gi", image: "tools:1" } },
      ],
      networkInterfaces: [
        { name: "eth0", labels: { role: "front" }, ephemeral: { network: "lan", ip: "10.0.0.1", publicIp: true } },
        { name: "eth1", ephemeral: { network: "lan" } },
        { name: "eth2", networkInterface: "spare" },
      ],
    },
  });
});

test.each([
  [
    "MachineClass",
    { capabilities: { cpu: "1500m", memory: "4Gi", "example.com/gpu": "2" } },
    { cpu: "1500m", memory: "4Gi", resources: { "example.com/gpu": 2 } },
  ],
  [
    "MachinePool",
    { spec: { providerID: "kvm://7", taints: [{ key: "a", effect: "NoSchedule" }] } },
    { host: "it", taints: [{ key: "a", effect: "NoSchedule" }] },
  ],
  [
    "VolumeClass",
    { capabilities: { tps: "250Mi", iops: "15k" }, resizePolicy: "Static" },
    { throughput: "250Mi", iops: 15_000, fixedSize: true },
  ],
  [
    "Volume",
    { spec: { ...disk, image: "base:1", dataSource: {}, unclaimable: false } },
    { class: "fast", size: "8Gi", image: "base:1" },
  ],
  ["Network", { status: { state: "Available" } }, {}],
  [
    "NetworkInterface",
    { spec: { networkRef: { name: "lan" }, virtualIP: { virtualIPRef: { name: "front" } } } },
    { network: "lan", publicIpFrom: "front" },
  ],
  ["VirtualIP", { spec: { type: "Public", ipFamily: "IPv4" } }, {}],
  ["Secret", { type: "compute.ironcore.dev/ignition", data: { a: "Yg==" } }, { data: { a: "Yg==" } }],
])("a %s", async (kind, fields, spec) => {
  const object = await only(ironcore(kind, "it", fields, { namespace: "shop" }));
  expect([object.kind, object.spec]).toEqual([kind === "VirtualIP" ? "PublicIP" : kind, spec]);
});

test("numbers that are text stay as written, and onmetal's groups read the same", async () => {
  const text = ironMachine("web", { machinePoolSelector: { rev: "X" } })
    .replace("X", "1.10")
    .replace("small", "007");
  expect((await only(text.replace("ironcore.dev", "api.onmetal.de"))).spec).toEqual({
    class: "007",
    poolSelector: { rev: "1.10" },
  });
});

test("kubectl's copy of a Secret is not kept in clear, and Flux's bar on pruning protects a machine", async () => {
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "hunter2" };
  expect(JSON.stringify(await only(ironcore("Secret", "it", {}, { annotations })))).not.toContain("hunter2");
  const kept = ironMachine("web", {}, { annotations: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } });
  expect((await only(kept)).spec.protect).toBe(true);
});

const nic = (spec) => ironcore("NetworkInterface", "it", { spec: { networkRef: { name: "lan" }, ...spec } });
const volume = (spec) => ironcore("Volume", "it", { spec: { ...disk, ...spec } });
const retained = { ephemeral: { virtualIPTemplate: { spec: { reclaimPolicy: "Retain" } } } };

test.each([
  ["spec.efiVars", ironMachine("it", { efiVars: [{ name: "a" }] })],
  ["spec.imagePullSecretRef", ironMachine("it", { imagePullSecretRef: { name: "a" } })],
  ["spec.volumes[0].device", ironMachine("it", { volumes: [{ name: "a", emptyDisk: {}, device: "odz" }] })],
  ["metadata.ownerReferences", ironMachine("it", {}, { ownerReferences: [{ name: "a" }] })],
  ["spec.encryption", volume({ encryption: { secretRef: { name: "a" } } })],
  ["spec.volumePoolRef", volume({ volumePoolRef: { name: "a" } })],
  ["spec.unclaimable", volume({ unclaimable: true })],
  ["spec.dataSource.volumeSnapshotRef", volume({ dataSource: { volumeSnapshotRef: { name: "a" } } })],
  ["spec.ipFamilies[1]", nic({ ipFamilies: ["IPv4", "IPv6"] })],
  ["spec.ips[0].value", nic({ ips: [{ value: "2001:db8::1" }] })],
  ["spec.ips[1]", nic({ ips: [{ value: "10.0.0.1" }, { value: "10.0.0.2" }] })],
  [
    "spec.ips[0].ephemeral.prefixTemplate.spec.parentRef",
    nic({ ips: [{ ephemeral: { prefixTemplate: { spec: { parentRef: { name: "a" } } } } }] }),
  ],
  ["spec.prefixes", nic({ prefixes: [{ value: "10.9.0.0/24" }] })],
  ["spec.virtualIP.ephemeral.virtualIPTemplate.spec.reclaimPolicy", nic({ virtualIP: retained })],
  ["spec.peerings", ironcore("Network", "it", { spec: { peerings: [{ name: "a" }] } })],
  ["immutable", ironcore("Secret", "it", { immutable: true })],
])("%s is refused by name", async (field, text) => {
  expect(await errorsIn(text)).toEqual([expect.stringContaining(` it: ${field}: is not supported: `)]);
});

test.each([
  [ironcore("LoadBalancer", "it"), "2:1: kind: LoadBalancer is not supported: drover has nothing like it"],
  [
    ironMachine("it").replace("v1alpha1", "v1"),
    '1:1: Machine it: apiVersion: "compute.ironcore.dev/v1" has no Machine; use compute.ironcore.dev/v1alpha1',
  ],
  [ironMachine("it", { powr: "On" }), '8:3: Machine it: spec.powr: unknown field "powr"; did you mean power?'],
  [
    ironMachine("it", { machineClassRef: undefined, power: "On" }),
    "5:1: Machine it: spec.machineClassRef.name: is required",
  ],
  [ironMachine("it", { machinePoolRef: "rack-1" }), "8:3: Machine it: spec.machinePoolRef: must be a mapping"],
  [
    ironMachine("it", { volumes: [{ name: "a" }] }),
    "9:7: Machine it: spec.volumes[0]: needs one of volumeRef, emptyDisk, localDisk and ephemeral",
  ],
  [
    ironMachine("it", { volumes: [{ name: "a", emptyDisk: {}, localDisk: {} }] }),
    "11:7: Machine it: spec.volumes[0].localDisk: cannot be set together with emptyDisk",
  ],
  [
    ironMachine("it", { volumes: [templatedVolume("a", { resources: { storage: "big" } })] }),
    "14:15: Machine it: spec.volumes[0].ephemeral.volumeTemplate.spec.resources.storage: must be a size",
  ],
  [
    ironcore("MachineClass", "it", { capabilities: { cpu: 1 } }),
    "5:1: MachineClass it: capabilities.memory: is required",
  ],
])("an error has the line and the field's own name (%#)", async (text, error) => {
  expect(await errorsIn(text)).toEqual([expect.stringContaining(`a.yaml:${error}`)]);
});

test("no odd value in any field makes the reader throw, or passes for an absent one", async () => {
  const spec = {
    volumes: [templatedVolume("a", disk)],
    networkInterfaces: [templatedNic("b", { ips: [{ value: "10.0.0.1" }], virtualIP: EPHEMERAL_VIP })],
    ignitionRef: { name: "c" },
  };
  const good = {
    apiVersion: "compute.ironcore.dev/v1alpha1",
    kind: "Machine",
    metadata: { name: "it" },
    spec: { machineClassRef: { name: "small" }, ...spec },
  };
  const pathsIn = (value, path) =>
    typeof value === "object"
      ? Object.keys(value).flatMap((key) => [[...path, key], ...pathsIn(value[key], [...path, key])])
      : [];
  const files = {};
  for (const path of pathsIn(good, []).slice(2)) {
    for (const odd of ["-", ["-"], { "-": 1 }, -1.5]) {
      const copy = structuredClone(good);
      path.slice(0, -1).reduce((holder, step) => holder[step], copy)[path.at(-1)] = odd;
      files[`${Object.keys(files).length}.json`] = JSON.stringify(copy);
    }
  }
  const { objects, errors } = await read(files);
  expect(objects).toEqual([]);
  expect(new Set(errors.map((error) => error.split(":")[0]))).toEqual(new Set(Object.keys(files)));
});

test("Flux's documents and the Secrets that only Kubernetes uses are skipped and counted", async () => {
  const flux =
    "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: { name: fleet }\nspec: { path: . }\n";
  const secrets = [
    ironcore("Secret", "git", {}, { namespace: "flux-system" }),
    ironcore("Secret", "tls", { type: "kubernetes.io/tls" }),
  ];
  const result = await read({ "kustomization.yaml": flux, "a.yaml": documents(flux, ...secrets, ironMachine("web")) });
  expect(result).toMatchObject({ names: ["default/web"], skipped: 4, errors: [] });
});

test.each([
  ["Flavor", "MachineClass"],
  ["ComputePool", "MachinePool"],
  ["NodePool", "MachinePool"],
  ["Provisioner", "MachinePool"],
  ["MachineDeployment", "MachineSet"],
])("the kind %s suggests %s", async (kind, ours) => {
  const [error] = await errorsIn(`apiVersion: drover/v1\nkind: ${kind}\nmetadata: { name: it }`);
  expect(error).toBe(`a.yaml:2:1: kind: unknown kind "${kind}"; did you mean ${ours}?`);
});

test.each([
  ["ironcore.dev", "ironcor.dev", "a.yaml:1:1: Machine web: apiVersion: "],
  ["compute.", "", "use compute.ironcore.dev/v1alpha1"],
  ["apiVersion", "apiversion", "did you mean apiVersion?"],
])("a slip from %j to %j is an error, and not another tool's document", async (right, wrong, error) => {
  const { errors } = await read({ "a.yaml": ironMachine("web").replace(right, wrong) });
  expect(errors).toEqual([expect.stringContaining(error)]);
});

test("a slip in a file's extension is an error, and IronCore's other projects are other tools", async () => {
  expect((await read({ "a.ymal": ironMachine("web") })).errors).toEqual([expect.stringContaining("rename it")]);
  const server = ironcore("Server", "a").replace("networking", "metal");
  expect(await read({ "a.yaml": server })).toMatchObject({ skipped: 1, errors: [] });
});

test("annotations that are no mapping are refused, also where the reader adds one", async () => {
  const pool = ironcore("MachinePool", "rack", { spec: { providerID: "a://b" } }, { annotations: "text" });
  expect((await read({ "a.yaml": pool })).errors).toEqual([expect.stringContaining("metadata.annotations: must be")]);
});

test("an empty text is an absent field, and base64 may be broken into lines", async () => {
  const { objects, errors } = await read({
    "a.yaml": ironMachine("web", { power: "", image: "", guestConfig: { hostname: "" } }, { namespace: "" }),
    "b.yaml": ironcore("Secret", "boot", { data: { key: "aHVu\ndGVy\n" } }),
  });
  expect([errors, ...objects.map(({ spec }) => spec)]).toEqual([[], { class: "small" }, { data: { key: "aHVudGVy" } }]);
});

test.each(["labels", "annotations"])("what %s ask of Flux is done or refused", async (holder) => {
  const asking = (name, value) =>
    read({ "a.yaml": ironMachine("web", {}, { [holder]: { [`kustomize.toolkit.fluxcd.io/${name}`]: value } }) });
  expect((await asking("prune", "disabled")).objects[0].spec.protect).toBe(true);
  expect((await asking("reconcile", "disabled")).errors).toEqual([expect.stringContaining("is not supported")]);
  expect((await asking("ssa", "IfNotPresent")).errors).toEqual([expect.stringContaining("is not supported")]);
  expect((await asking("ssa", "Merge")).errors).toEqual([]);
});
