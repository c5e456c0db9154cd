// The objects that people declare. Each version bears a stamp, by which the promises tell who wrote what is stored.
import { keyOf } from "../world/record.js";

const NAMESPACED = ["Machine", "MachineSet", "Volume", "Network", "Secret"];
/** In every sensitive value, and nowhere else. */
export const SECRET = "hush-hush";

/** `author` is `{ by, force, adopt, untrusted }`, where `by` is "api" or the name of a source. */
export function declare(world, author, { kind, name, namespace = "default", spec }) {
  const stamp = String(world.versions.size);
  const ref = { kind, name, namespace: NAMESPACED.includes(kind) ? namespace : undefined };
  const metadata = { name, namespace: ref.namespace, annotations: { stamp } };
  const document = { apiVersion: "drover/v1", kind, metadata, ...(kind === "Secret" ? spec : { spec }) };
  const version = { ...author, ...ref, key: keyOf(ref), id: `${kind}/${keyOf(ref)}`, spec, stamp, document };
  world.versions.set(stamp, version);
  return version;
}

export function versionOf(world, row) {
  return world.versions.get(row?.metadata.annotations?.stamp);
}

export function secretValue({ dice }) {
  return `${SECRET}-${dice.between(0, 999)}`;
}

export function poolNames({ hosts, settings }) {
  // Among several servers, such a pool has no records but those in the store, and so nothing to check them against.
  return [
    ...(settings.isShared ? [] : ["home"]),
    ...hosts.map(({ name }) => name),
    ...hosts.slice(0, 1).map(({ name }) => `${name}2`),
  ];
}

export function limits({ dice }) {
  return { cpu: dice.pick([2, 4, 6, 12]), machines: dice.pick([2, 4, 20, 20]) };
}

export function infrastructure(world) {
  const { dice } = world;
  const pool = (name) => ({ driver: "simulated", host: name === "home" ? undefined : name[0], limits: limits(world) });
  return [
    ...poolNames(world).map((name) => ({ kind: "MachinePool", name, spec: pool(name) })),
    { kind: "MachineClass", name: "small", spec: { cpu: 1, memory: "1Gi" } },
    { kind: "MachineClass", name: "large", spec: { cpu: 2, memory: "1Gi" } },
    ...["old", "new"].map((name) => ({ kind: "Image", name, spec: { disk: `${name}.qcow2` } })),
    { kind: "Network", name: "lan", spec: { cidr: dice.pick(["10.1.0.0/29", "10.1.0.0/24", "10.1.0.0/24"]) } },
    { kind: "Secret", name: "boot", spec: { stringData: { data: secretValue(world) } } },
    { kind: "Volume", name: "shared", spec: { size: "1Gi" } },
  ];
}

const OWN = { name: "own", ephemeral: { size: "1Gi" } };
const SHARED = { name: "shared", volume: "shared" };
const NIC = { name: "eth0", ephemeral: { network: "lan" } };

/** For each field of a machine, a way to choose its value. */
const FIELDS = {
  class: ({ dice }) => (dice.chance(0.03) ? "missing" : dice.pick(["small", "small", "large"])),
  image: ({ dice }) => dice.pick(["old", "old", "new"]),
  power: ({ dice }) => (dice.chance(0.15) ? "Off" : "On"),
  disposable: ({ dice }) => dice.chance(0.35),
  protect: ({ dice }) => dice.chance(0.06),
  volumes: ({ dice }) => [OWN, SHARED].filter((each) => dice.chance(each === OWN ? 0.6 : 0.15)),
  networkInterfaces: ({ dice }) => (dice.chance(0.6) ? [NIC] : []),
  userData: (world) => (world.dice.chance(0.2) ? secretValue(world) : undefined),
  pool: (world) => (world.dice.chance(0.08) ? world.dice.pick(poolNames(world)) : undefined),
};

export function newMachine(world, name, namespace) {
  const spec = Object.fromEntries(Object.entries(FIELDS).map(([field, choose]) => [field, choose(world)]));
  if (namespace) spec.networkInterfaces = [];
  return { kind: "Machine", name, namespace, spec };
}

export function editedMachine(world, { name, namespace, spec }) {
  const fields = [1, 2].map(() => world.dice.pick([...Object.keys(FIELDS), "class", "power", "volumes"]));
  const edits = fields.map((field) => [field, FIELDS[field](world)]);
  return { kind: "Machine", name, namespace, spec: { ...spec, ...Object.fromEntries(edits) } };
}

export function newSet(world) {
  const { dice } = world;
  const spec = {
    class: "small",
    image: "old",
    disposable: dice.chance(0.7),
    volumes: dice.chance(0.4) ? [OWN] : [],
    networkInterfaces: dice.chance(0.4) ? [NIC] : [],
    userDataFrom: dice.chance(0.5) ? { secret: "boot", key: "data" } : undefined,
  };
  return { kind: "MachineSet", name: "web", spec: { replicas: replicas(world), template: { spec } } };
}

export function replicas({ dice }) {
  return dice.chance(0.04) ? 12 : dice.between(0, 4);
}

/** What only an admin or a trusted source may write. */
export function reachingIntoHost({ dice }) {
  return dice.pick([
    { kind: "MachinePool", name: "rogue", spec: { driver: "simulated" } },
    { kind: "Source", name: "rogue", spec: { folder: "/srv", trusted: true } },
    { kind: "Alert", name: "rogue", spec: { format: "json", url: "https://chat.invalid/rogue" } },
    { kind: "Image", name: "rogue", spec: { disk: "https://images.invalid/a.qcow2", sha256: "0".repeat(64) } },
    { kind: "Network", name: "rogue", spec: { cidr: "10.9.0.0/24", egress: true } },
  ]);
}
