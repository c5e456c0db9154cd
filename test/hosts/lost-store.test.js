// A simulation of a fleet whose store is lost, or restored from an older backup.
import { expect, test } from "vitest";
import { attachments, machine, machineClass, network, pool } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { MemoryDatabase, simulate } from "../support/simulation.js";

const base = [machineClass(), network(), pool("a", { host: "a" }), pool("b", { host: "b" })];
const machines = ["m1", "m2", "m3", "m4"].map((name) => machine(name, attachments));

const guestsOn = (...hosts) => structuredClone(hosts.map((host) => host.onHost("vm")));
const readiness = (world) => world.names("Machine").map((name) => world.ready("Machine", name).status);

async function fleet(declared, hostSettings) {
  const world = await simulate({ hostSettings });
  // Each load raises the epoch, which a store that is lost forgets.
  await world.restart();
  const [a, b] = [await addHost(world, "a"), await addHost(world, "b")];
  await world.apply(base, declared);
  return { world, a, b };
}

async function restartOn(world, contents) {
  world.database = Object.assign(new MemoryDatabase(), contents);
  await world.restart();
  await world.settle(5000);
}

const backUp = ({ database }) => ({ rows: new Map(database.rows), revision: database.revision });

/** What the server's own data folder remembers. */
function ownMemory() {
  const claim = { identity: "server", seen: 0 };
  return { claim: () => claim, saw: (seen) => Object.assign(claim, { seen }) };
}

test("a new fleet works although one of its hosts has never reported", async () => {
  const world = await simulate({ hostSettings: { memory: ownMemory() } });
  await addHost(world, "a");
  await world.restart();
  await world.settle(5000);
  await world.apply(base, machines);
  expect(world.ready("Machine", "m1").message).toContain("waits some seconds for hosts");
  await world.settle(10_000);
  expect([readiness(world), world.all("Recovery")]).toEqual([Array(4).fill("True"), []]);
  await world.restart();
  await world.apply(pool("c", { host: "c" }), machine("later", { pool: "own" }), pool("own"));
  expect(world.ready("Machine", "later").status).toBe("True");
});

test.each([
  ["has only the server's pools", [], async () => {}],
  ["has heard from all its hosts", [pool("a", { host: "a" })], (world) => addHost(world, "a")],
  ["names a host when any old agent would have dialled", [pool("a", { host: "a" })], (world) => world.settle(15_000)],
])("a new fleet that %s waits for nothing", async (_, pools, before) => {
  const world = await simulate();
  await before(world);
  await world.apply(machineClass(), pool("own"), pools, machine("web"));
  const written = world.database.history.flatMap(({ ids }) => ids);
  expect([readiness(world), written.includes("Recovery/store")]).toEqual([["True"], false]);
});

test("a new fleet stops waiting when its last host joins", async () => {
  const world = await simulate();
  await world.apply(base, machines);
  await addHost(world, "a");
  expect(readiness(world)).toEqual(Array(4).fill("False"));
  await addHost(world, "b");
  expect([readiness(world), world.all("Recovery")]).toEqual([Array(4).fill("True"), []]);
});

test("a server with no memory at all starts nothing on its own pool or a new host before the old hosts have dialled", async () => {
  const { world, a, b } = await fleet(machines);
  const before = guestsOn(a, b);
  for (const host of [a, b]) host.cut();
  world.database = new MemoryDatabase();
  await world.restart();
  const fresh = await addHost(world, "fresh");
  await world.apply(machines, base, pool("own"), pool("fresh", { host: "fresh" }));
  await world.settle(10_000);
  // The wait begins again, since no host could connect meanwhile.
  await world.restart();
  a.heal();
  await world.settle(60_000);
  b.heal();
  await world.settle(15_000);
  expect(guestsOn(a, b, fresh, world)).toEqual([...before, [], []]);
  expect([readiness(world), world.errors]).toEqual([Array(4).fill("True"), []]);
});

test("a knock holds a store that looks new until the host has reported, and one that is in use not at all", async () => {
  const world = await simulate();
  await world.apply(base, pool("own"), machine("web"));
  world.plane.link.knocked("a");
  await world.settle(600_000);
  expect(world.ready("Machine", "web").message).toContain("the store was lost");
  for (const name of ["a", "b"]) await addHost(world, name);
  await world.settle(400_000);
  world.plane.link.knocked("c");
  await world.apply(pool("c", { host: "c" }), machine("later"));
  expect(readiness(world)).toEqual(["True", "True"]);
});

test("with an empty store, nothing new starts until the last host reports, and every guest keeps its address", async () => {
  const { world, a, b } = await fleet(machines);
  const before = guestsOn(a, b);
  b.cut();
  await restartOn(world);
  await world.apply(base, machine("new", attachments), machines.toReversed());
  await world.restart();
  await world.settle(600_000);
  expect(guestsOn(a, b)).toEqual(before);
  expect(world.ready("Machine", a.onHost("vm")[0].tags.name).status).toBe("True");
  expect(world.ready("Machine", "new").message).toContain("the store was lost");
  b.heal();
  await world.settle(15_000);
  expect(guestsOn(a, b).map((vms) => vms.filter(({ tags }) => tags.name !== "new"))).toEqual(before);
  expect(readiness(world)).toEqual(Array(5).fill("True"));

  await world.settle(400_000);
  await world.apply(pool("c", { host: "c" }), machine("later"));
  expect([world.ready("Machine", "later").status, world.errors]).toEqual(["True", []]);
});

test("machines declared before any host shows that the store was lost still get their guests and addresses", async () => {
  const { world, a, b } = await fleet(machines);
  const before = guestsOn(a, b);
  for (const host of [a, b]) host.cut();
  await restartOn(world);
  await world.apply(base, machines.toReversed());
  for (const host of [b, a]) {
    host.heal();
    await world.settle(15_000);
  }
  expect([guestsOn(a, b), readiness(world)]).toEqual([before, Array(4).fill("True")]);
});

test.each([
  ["a host without guests that has served before", () => ({})],
  ["the server's own data folder", () => ({ memory: ownMemory(), cutAll: true })],
  ["the operator's word", () => ({ restored: true, cutAll: true })],
])("%s is sign enough, and a fence ends the wait", async (_, settings) => {
  const { cutAll, restored, ...hostSettings } = settings();
  const { world, a, b } = await fleet([machine("db", { pool: "b" })], hostSettings);
  for (const host of cutAll ? [a, b] : [b]) host.cut();
  hostSettings.restored = restored;
  await restartOn(world);
  await world.apply(base, pool("own"), machine("db"));
  expect(world.get("Machine", "db").status.state).toBe("Pending");
  for (const { name } of cutAll ? [a, b] : [b]) await world.run(world.plane.agents.liveness.fence(name));
  expect(world.get("Machine", "db").status.state).toBe("Running");
});

test.each([
  ["moved", (world) => world.apply(pool("a", { host: "a", taints: [{ key: "gone", effect: "NoExecute" }] }))],
  [
    "made anew",
    async (world) => {
      await world.delete("Machine", "web");
      await world.apply(machine("web", { ...attachments, pool: "b" }));
    },
  ],
])("a restored store follows a guest that was %s on another host since the backup", async (_, change) => {
  const { world, a, b } = await fleet([], { memory: ownMemory() });
  await world.apply(pool("b", { host: "b", limits: { machines: 0 } }));
  await world.apply(machine("web", { ...attachments, disposable: true }));
  await world.apply(base);
  const backup = backUp(world);
  await change(world);
  await world.settle(5000);
  const boots = () => guestsOn(a, b).map((vms) => vms.map(({ running }) => [running.bootId, running.disks]));
  const before = boots();
  expect(before.map((vms) => vms.length)).toEqual([0, 1]);
  b.cut();
  await restartOn(world, backup);
  b.heal();
  await world.settle(15_000);
  expect([boots(), readiness(world), world.all("Stray")]).toEqual([before, ["True"], []]);
  expect(world.get("Volume", "web-scratch").status.pool).toBe("b");
});

test("a fence in a restored store is out of date, since the host may have returned and taken guests", async () => {
  const { world, a, b } = await fleet([], { memory: ownMemory() });
  b.cut();
  await world.settle(60_000);
  await world.run(world.plane.agents.liveness.fence("b"));
  const backup = backUp(world);
  b.heal();
  await world.settle(15_000);
  await world.apply(machine("db", { pool: "b" }));
  b.cut();
  await restartOn(world, backup);
  await world.apply(machine("db"));
  b.heal();
  await world.settle(15_000);
  expect([a.onHost("vm"), b.onHost("vm").length, readiness(world)]).toEqual([[], 1, ["True"]]);
});
