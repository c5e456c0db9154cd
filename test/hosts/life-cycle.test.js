// A simulation: the real control plane and agents on a fake clock and network. The grace period is 50 s.
import { expect, test } from "vitest";
import { Liveness } from "../../src/reconcile/link/liveness.ts";
import { sleep } from "../../src/runtime/clock.ts";
import { attachments, machine, machineClass, manifest, network, pool } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { simulate } from "../support/simulation.js";

const GRACE = 50_000;

/** Each host has a pool and a machine of its name. */
async function fleet(...names) {
  const world = await simulate();
  const hosts = {};
  for (const name of names) hosts[name] = await addHost(world, name);
  const owned = names.flatMap((name) => [pool(name, { host: name }), machine(name, { pool: name, ...attachments })]);
  await world.apply(machineClass(), network(), owned);
  const silences = () => names.map((name) => world.get("Host", name).silence);
  const fence = (name) => world.run(world.plane.agents.liveness.fence(name));
  return { world, silences, fence, ...hosts };
}

const reasons = (world, name) =>
  world
    .all("Event")
    .filter(({ involvedObject: about }) => about.kind === "MachinePool" && about.name === name)
    .map(({ reason }) => reason);

test("heartbeats write nothing", async () => {
  const { world } = await fleet("a");
  const { revision } = world.database;
  await world.settle(20 * GRACE);
  expect([world.database.revision, world.ready("Machine", "a").status]).toEqual([revision, "True"]);
});

test("silence past the grace period turns pool and machine Unknown once, and the host's return turns them back", async () => {
  const { world, a } = await fleet("a");
  const { running } = a.vm("a");
  a.cut();
  await world.settle(GRACE - 2000);
  expect(world.ready("MachinePool", "a").status).toBe("True");
  await world.settle(GRACE / 5);
  const states = () => [world.ready("MachinePool", "a").status, world.get("Machine", "a").status.state];
  expect(states()).toEqual(["Unknown", "Unknown"]);
  const { revision } = world.database;
  await world.settle(4 * GRACE);
  expect(world.database.revision).toBe(revision);
  await world.settle(2 * GRACE);
  a.heal();
  await world.settle(15_000);
  expect([states(), reasons(world, "a")]).toEqual([
    ["True", "Running"],
    ["HostLost", "HostBack"],
  ]);
  expect([a.vm("a").running, world.errors]).toEqual([running, []]);
});

test("a machine changed while its host was away reaches the newest spec", async () => {
  const { world, a } = await fleet("a");
  a.cut();
  for (const cpu of [3, 4, 5]) {
    await world.apply(machineClass(`c${cpu}`, { cpu }), machine("a", { pool: "a", class: `c${cpu}` }));
    await world.settle(GRACE);
  }
  a.heal();
  await world.settle(15_000);
  expect(a.vm("a").running).toMatchObject({ size: { cpus: 5 }, disks: [], nics: [] });
  expect(world.ready("Machine", "a").status).toBe("True");
});

test("a host is lost after six grace periods, of which the server's downtime is no part", async () => {
  const { world, silences, a } = await fleet("a", "b");
  a.cut();
  await world.settle(3 * GRACE);
  world.environment.clock.kill();
  await world.settle(20 * GRACE);
  await world.start();
  await world.settle(5.8 * GRACE);
  expect([silences(), reasons(world, "b")]).toEqual([["Silent", undefined], []]);
  await world.settle(0.4 * GRACE);
  expect(silences()).toEqual(["Lost", undefined]);
});

test("a stall of the event loop counts as one tick, however long it was", async () => {
  const { world, silences } = await fleet("a");
  world.plane.agents.liveness.stop();
  let tick;
  const clock = { now: () => world.clock.now() + 1e9, elapsed: () => world.clock.now() + 1e9 };
  clock.after = (_, task) => {
    tick = task;
  };
  new Liveness({ ...world.environment, clock }, world.store, { graceMs: GRACE }, () => {});
  await world.settle(20 * GRACE);
  tick();
  await world.settle();
  expect(silences()).toEqual([undefined]);
});

test.each([
  [1, 1, "Lost"],
  [2, 6, "Lost"],
  [2, 5, "Silent"],
  [3, 3, "Silent"],
])("%i silent hosts of %i end up %s", async (silent, total, verdict) => {
  const names = [..."abcdef"].slice(0, total);
  const { world, silences, ...hosts } = await fleet(...names);
  for (const name of names.slice(0, silent)) hosts[name].cut();
  await world.settle(10 * GRACE);
  expect(silences().filter(Boolean)).toEqual(Array(silent).fill(verdict));
});

test("when a mass outage ends, the last host gets a further grace period before it is lost", async () => {
  const { world, silences, a, b } = await fleet("a", "b", "c");
  for (const host of [a, b]) host.cut();
  await world.settle(10 * GRACE);
  a.heal();
  await world.settle(0.9 * GRACE);
  expect(silences()).toEqual([undefined, "Silent", undefined]);
  await world.settle(GRACE / 2);
  expect(silences()).toEqual([undefined, "Lost", undefined]);
});

async function fleetWithFencing(powerOff) {
  const world = await simulate({ hostSettings: { powerOff } });
  const hosts = [await addHost(world, "a"), await addHost(world, "b")];
  await world.apply(hosts.map(({ name }) => pool(name, { host: name })));
  return [world, ...hosts];
}

test("the fencing command waits out a mass outage, and is tried until it succeeds", async () => {
  const calls = [];
  const [world, a, b] = await fleetWithFencing(async (host) => {
    if (calls.push(host) === 1) throw new Error("planted");
  });
  for (const host of [a, b]) host.cut();
  await world.settle(10 * GRACE);
  expect(calls).toEqual([]);
  b.heal();
  await world.settle(1.5 * GRACE);
  expect([calls, world.get("Host", "a").fenced]).toEqual([["a"], undefined]);
  await world.settle(5 * GRACE);
  expect([calls, world.get("Host", "a").fenced]).toEqual([["a", "a"], true]);
});

test("a fencing command that ends after its host has reported again fences nothing", async () => {
  const [world, a] = await fleetWithFencing(() => sleep(world.clock, 3 * GRACE));
  a.cut();
  await world.settle(6.5 * GRACE);
  a.heal();
  await world.settle(15_000);
  a.cut();
  await world.settle(3 * GRACE);
  expect(world.get("Host", "a")).toMatchObject({ silence: "Silent" });
});

test("only a silent host can be fenced, and then its machines and pools can be deleted", async () => {
  const { world, fence, a } = await fleet("a");
  await expect(fence("a")).rejects.toMatchObject({ reason: "Conflict" });
  await expect(fence("typo")).rejects.toMatchObject({ reason: "NotFound" });
  a.powerOff();
  await world.settle(2 * GRACE);
  await world.delete("Machine", "a");
  await world.delete("MachinePool", "a");
  expect(world.names("Machine")).toEqual(["a"]);
  await fence("a");
  expect(["Machine", "MachinePool", "Volume", "NetworkInterface"].flatMap((kind) => world.names(kind))).toEqual([]);
});

test("an agent that is cut off does not restart a dead guest on orders that a fence has overtaken", async () => {
  const { world, fence, a, b } = await fleet("a", "b");
  await world.apply(pool("a", { host: "a" }, { labels: { on: "yes" } }));
  await world.apply(machine("cattle", { disposable: true, poolSelector: { on: "yes" } }));
  await world.apply(pool("b", { host: "b" }, { labels: { on: "yes" } }));
  a.cut();
  await world.settle(1.2 * GRACE);
  for (const name of ["cattle", "a"]) a.driver.crash(a.vm(name).tags.id);
  await fence("a");
  const copies = () => [a, b].filter((host) => host.vm("cattle")?.running).map(({ name }) => name);
  await world.settle(2 * GRACE);
  expect([copies(), a.vm("a").running]).toEqual([["b"], undefined]);
  a.heal();
  for (let step = 0; step < 300; step++) {
    await world.clock.advance(100, 3);
    expect(copies()).toEqual(["b"]);
  }
  await world.settle(GRACE);
  expect([a.vm("cattle"), world.ready("Machine", "a").status]).toEqual([undefined, "True"]);
});

test("an order that arrives after a long cut is not acted on", async () => {
  const { world, a } = await fleet("a");
  await world.apply(machine("late", { pool: "a", power: "Off" }));
  a.cut();
  await world.apply(machine("late", { pool: "a" }));
  a.driver.startVm = () => expect.fail("started on a stale order");
  await world.apply(machine("late", { pool: "a", power: "Off" }));
  await world.settle(2 * GRACE);
  a.heal();
  await world.settle(GRACE);
  expect(world.all("Event").filter(({ reason }) => reason === "Failed")).toEqual([]);
  expect(world.ready("Machine", "late")).toMatchObject({ status: "True", reason: "Stopped" });
});

test("an agent that has just started boots nothing until the server confirms", async () => {
  const { world, a } = await fleet("a");
  a.powerOff();
  a.start();
  await world.settle(3 * GRACE);
  expect(a.vm("a").running).toBeUndefined();
  a.heal();
  await world.settle(15_000);
  expect(a.vm("a").running).toBeDefined();
});

test("a second agent under one name gets no work until the first is fenced, and hides no lost disk", async () => {
  const { world, fence, a } = await fleet("a");
  await world.apply(machine("cattle", { disposable: true }));
  const twin = await addHost(world, "a");
  a.cut();
  await world.settle(10 * GRACE);
  expect(twin.onHost("vm")).toEqual([]);
  a.powerOff();
  await fence("a");
  await world.settle(GRACE);
  expect([twin.onHost("vm").map(({ tags }) => tags.name), world.ready("Machine", "a").reason]).toEqual([
    ["cattle"],
    "Lost",
  ]);
});

test("an image shows its download progress, and then its digest", async () => {
  const world = await simulate();
  const fetchImage = async (_spec, onProgress) => {
    onProgress({ bytes: 1e6, totalBytes: 4e6 });
    await new Promise((resolve) => world.clock.after(5000, resolve));
    return "sha256:fake";
  };
  await addHost(world, "kvm-2", {
    driverName: "qemu",
    prepareDriver: (driver) => Object.assign(driver, { fetchImage }),
  });
  await world.apply(pool("a", { driver: "qemu", host: "kvm-2" }), manifest("Image", "os", { disk: "os.qcow2" }));
  expect(world.get("Image", "os").status.progress).toEqual({ bytes: 1e6, totalBytes: 4e6 });
  expect(world.ready("Image", "os")).toMatchObject({ status: "False", message: "fetched 1 MB of 4 MB" });
  await world.settle(15_000);
  const { digest, progress } = world.get("Image", "os").status;
  expect([digest, progress, world.ready("Image", "os").status]).toEqual(["sha256:fake", undefined, "True"]);
});

test("an image that a host cannot fetch names that host, and is ready once another has it", async () => {
  const world = await simulate();
  const prepareDriver = (driver) => {
    driver.fetchImage = () => Promise.reject(new Error("os.qcow2 is missing"));
  };
  await addHost(world, "kvm-2", { driverName: "qemu", prepareDriver });
  await world.apply(pool("a", { driver: "qemu", host: "kvm-2" }), manifest("Image", "os", { disk: "os.qcow2" }));
  expect(world.ready("Image", "os")).toMatchObject({ status: "False", message: "on host kvm-2: os.qcow2 is missing" });
  await addHost(world, "kvm-3", {
    driverName: "qemu",
    prepareDriver: (driver) => Object.assign(driver, { fetchImage: async () => "sha256:fake" }),
  });
  await world.apply(pool("b", { driver: "qemu", host: "kvm-3" }));
  await world.settle(120_000);
  expect(world.ready("Image", "os")).toMatchObject({ status: "True", message: "on host kvm-2: os.qcow2 is missing" });
  expect(world.all("Event").filter(({ reason }) => reason === "FetchFailed")).toHaveLength(1);
});
