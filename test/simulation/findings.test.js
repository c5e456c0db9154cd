// Bugs found with the simulation, each cut down to its cause. A seed would stop reaching it as the code changes.
import { expect, test } from "vitest";
import { sleep } from "../../src/runtime/clock.ts";
import { machine, machineClass, manifest, network, pool } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { MemoryDatabase, simulate } from "../support/simulation.js";
import { Fleet, guest, OWN_DISK, poolOn } from "./fleet.js";

async function restartOn({ world }, contents) {
  world.database = Object.assign(new MemoryDatabase(), contents);
  await world.restart();
  await world.settle(5000);
}

const backUp = ({ database }) => ({ rows: new Map(database.rows), revision: database.revision });

const SMALL = machineClass("small", { cpu: 1 });

test("a guest that is taken over gets the disks that its machine has since been given, though drift is only reported", async () => {
  const fleet = await Fleet.start({ hosts: ["a"] });
  await fleet.world.apply(poolOn("a"), machine("db"));
  await restartOn(fleet);
  await fleet.world.apply(SMALL, poolOn("a"), manifest("Source", "git", { folder: "/", drift: "Report" }));
  await fleet.world.commit([machine("db", { volumes: [OWN_DISK] })]);
  expect(fleet.executing("db")[0].running.disks).toHaveLength(1);
  expect(fleet.reasons("db")).not.toContain("Drift");
});

test("a vm that is off is taken over only once its pool has room to run it", async () => {
  const fleet = await Fleet.start({ hosts: ["a"] });
  const { world } = fleet;
  const tight = poolOn("a", { limits: { cpu: 1 } });
  await world.apply(tight, machine("old", { power: "Off" }));
  const [{ tags }] = fleet.copies("old");
  await restartOn(fleet);
  await world.apply(SMALL, tight, machine("new"));
  await world.apply(machine("old"));
  expect(fleet.executing().map((vm) => vm.tags.name)).toEqual(["new"]);
  expect(world.ready("Machine", "old").message).toContain("pool a, which is out of cpu");
  await world.delete("Machine", "new");
  expect(fleet.executing().map((vm) => vm.tags.id)).toEqual([tags.id]);
});

test("a machine whose vm has vanished does not keep a drain within its host from finishing", async () => {
  const fleet = await Fleet.start({ hosts: ["a"] });
  await fleet.world.apply(poolOn("a"), guest("db"));
  await fleet.world.apply(poolOn("a2", { host: "a" }));
  fleet.hosts.get("a").journal.set(fleet.copies("db")[0].tags.id, undefined);
  fleet.drain("a");
  await fleet.world.settle();
  expect(fleet.world.ready("Machine", "db").reason).toBe("Lost");
  expect(fleet.condition("MachinePool", "a", "Drained").status).toBe("True");
});

test("a machine that is deleted before it has taken over its guest leaves that guest its disks", async () => {
  const fleet = await Fleet.start({ hosts: ["a"] });
  const { world } = fleet;
  const db = machine("db", { disposable: true, volumes: [OWN_DISK] });
  await world.apply(poolOn("a"), db);
  const before = structuredClone(fleet.hosts.get("a").journal.entries);
  await restartOn(fleet);
  // Without its class, it waits.
  await world.apply(poolOn("a"), db);
  await world.delete("Machine", "db");
  expect(world.names("Machine")).toEqual([]);
  await world.apply(SMALL, db);
  expect(world.ready("Machine", "db").status).toBe("True");
  expect(fleet.hosts.get("a").journal.entries).toEqual(before);
});

test("the fencing command does not run once the server has lost the right to write", async () => {
  const poweredOff = [];
  const world = await simulate({ hostSettings: { graceMs: 1000, powerOff: async (host) => poweredOff.push(host) } });
  const host = await addHost(world, "a");
  await world.apply(poolOn("a"));
  host.cut();
  await world.settle(2000);
  world.database.epoch++;
  world.database.load = () => Promise.reject(new Error("another server leads"));
  await world.settle(10_000);
  expect(world.store.writable).toBe(false);
  expect(poweredOff).toEqual([]);
});

test("a machine holds its room on the old pool until its host has claimed it for the new one", async () => {
  const fleet = await Fleet.start({ hosts: ["a"] });
  const { world } = fleet;
  await world.apply(poolOn("a"), guest("db"));
  await world.apply(poolOn("a2", { host: "a" }));
  fleet.hosts.get("a").driver.moves.claim = () => Promise.reject(new Error("the simulated driver failed"));
  fleet.drain("a");
  await world.settle();
  expect(fleet.copies("db")[0].tags.pool).toBe("a");
  expect(world.get("MachinePool", "a").status.resources.machines).toBe(1);
});

test("a restored store does not resume the old copy of a guest that has moved to a host yet to report", async () => {
  const fleet = await Fleet.start({ hosts: ["a", "b"] });
  const { world, hosts } = fleet;
  await world.apply(poolOn("a"), guest("db"));
  await world.apply(poolOn("b"));
  const backup = backUp(world);
  fleet.drain("a");
  await fleet.run(1000, () => world.get("Machine", "db").status.pool === "b");
  hosts.get("a").cut();
  await fleet.run(1000);
  expect(fleet.copies("db").map(({ paused }) => paused)).toEqual([true, undefined]);
  hosts.get("b").cut();
  await restartOn(fleet, backup);
  for (const name of ["a", "b"]) {
    hosts.get(name).heal();
    await fleet.run(60_000);
  }
  expect(fleet.copies("db").map(({ host }) => host)).toEqual(["b"]);
});

test("a restored store does not start a machine's earlier guest beside a later one of its name", async () => {
  const fleet = await Fleet.start({ hosts: ["a", "b"] });
  const { world, hosts } = fleet;
  await world.apply(poolOn("a"), poolOn("b"), machine("db", { pool: "a" }));
  const backup = backUp(world);
  hosts.get("a").powerOff();
  await fleet.run(60_000);
  await fleet.fence("a");
  await world.delete("Machine", "db");
  await world.apply(machine("db"));
  await restartOn(fleet, backup);
  hosts.get("a").heal();
  hosts.get("a").start();
  await fleet.run(60_000);
  expect(fleet.executing("db").map(({ host }) => host)).toEqual(["b"]);
  expect(world.get("Machine", "db").status.state).not.toBe("Running");
  expect(world.ready("Machine", "db")).toMatchObject({
    status: "False",
    message: expect.stringContaining("stays off while a stray of its name runs on pool b"),
  });

  hosts.get("b").powerOff();
  hosts.get("b").heal();
  hosts.get("b").start();
  await fleet.run(60_000);
  expect(fleet.executing("db").map(({ host }) => host)).toEqual(["a"]);
  expect(world.ready("Machine", "db").status).toBe("True");
});

test("a server that has stopped leading lets in no host whose hello was under way", async () => {
  const world = await simulate();
  const { agents } = world.plane;
  const accept = agents.accept.bind(agents);
  agents.accept = (...connection) => {
    accept(...connection);
    agents.stop();
  };
  await addHost(world, "a");
  expect(world.names("Host")).not.toContain("a");
});

test("a later copy on a fenced host that returns starts only once the old copy has been removed", async () => {
  const fleet = await Fleet.start({ hosts: ["a", "b"] });
  const { world, hosts } = fleet;
  await world.apply(poolOn("a"), guest("db"));
  await world.apply(poolOn("b"));
  const backup = backUp(world);
  fleet.drain("a");
  await fleet.run(1000, () => world.get("Machine", "db").status.pool === "b");
  hosts.get("a").cut();
  await fleet.run(1000);
  hosts.get("b").powerOff();
  await restartOn(fleet, backup);
  hosts.get("a").heal();
  await world.settle(60_000);
  await fleet.fence("b");
  const running = () => fleet.executing("db").map(({ host }) => host);
  hosts.get("a").cut();
  hosts.get("b").heal();
  hosts.get("b").start();
  await world.settle(20_000);
  expect(running()).toEqual(["a"]);
  hosts.get("a").heal();
  await world.settle(60_000);
  expect(running()).toEqual(["b"]);
});

test("orders reach a host in the order in which they were made, though an earlier one waits longer", async () => {
  const world = await simulate();
  await world.apply(SMALL, pool(), machine("db"));
  const { store, clock } = world;
  const { flushedInTime } = store;
  // As a leader does that has to ask the database whether it still is one.
  store.flushedInTime = () => new Promise((resolve) => clock.after(1000, resolve));
  store.write((draft) => {
    const stored = draft.get({ kind: "Machine" }, "default/db");
    draft.put({ ...stored, spec: { ...stored.spec, power: "Off" }, metadata: { ...stored.metadata, generation: 2 } });
  });
  await world.settle();
  store.flushedInTime = flushedInTime;
  await world.apply(machine("db"));
  await world.settle(2000);
  expect(world.vm("db").running).toBeDefined();
  expect(world.ready("Machine", "db").status).toBe("True");
});

test("of two strays that name one address, the one that runs keeps it", async () => {
  const fleet = await Fleet.start({ hosts: ["a"] });
  const { world, hosts } = fleet;
  const guests = [guest("running"), guest("idle")];
  await world.apply(poolOn("a"), guests[0], guest("idle", { power: "Off" }));
  const { nics } = hosts.get("a").vm("running");
  const idle = hosts.get("a").vm("idle");
  const stale = { ...idle.nics[0], ip: nics[0].ip, mac: nics[0].mac };
  hosts.get("a").journal.set(idle.tags.id, { vm: { ...idle, nics: [stale] } });
  await restartOn(fleet);
  await world.apply(SMALL, network(), poolOn("a"));
  await world.apply(guests);
  expect(hosts.get("a").vm("running").running.nics).toEqual(nics);
  expect(hosts.get("a").vm("idle").running.nics[0].ip).not.toBe(nics[0].ip);
});

test.each([
  ["before", ["a", "b"]],
  ["after", ["b", "a"]],
])("an empty store trashes the copy that a guest has moved from, found %s the takeover", async (_, [first, second]) => {
  const fleet = await Fleet.start({ hosts: ["a", "b"] });
  const { world, hosts } = fleet;
  await world.apply(poolOn("a"), guest("db"));
  await world.apply(poolOn("b"));
  fleet.drain("a");
  await fleet.run(1000, () => world.get("Machine", "db").status.pool === "b");
  hosts.get("a").cut();
  await fleet.run(1000);
  hosts.get("b").powerOff();
  await restartOn(fleet, {});
  const bringBack = (name) => {
    hosts.get(name).heal();
    if (name === "b") hosts.get(name).start();
    return world.settle(60_000);
  };
  await bringBack(first);
  if (first === "a") await bringBack(second);
  await world.apply(SMALL, network("lan"), poolOn("a"), poolOn("b"), guest("db"));
  if (first === "b") await bringBack(second);
  await world.settle(60_000);
  expect(fleet.copies("db").map(({ host }) => host)).toEqual(["b"]);
  for (const sort of ["vm", "disk"]) expect(hosts.get("a").onHost(sort, { trashed: true })).toHaveLength(1);
  expect(world.get("Volume", "db-own").status.pool).toBe("b");
  expect([world.ready("Machine", "db").status, world.names("Stray")]).toEqual(["True", []]);
});

test("a move goes on although the write that called it off was lost", async () => {
  const fleet = await Fleet.start({ hosts: ["b"] });
  const { world, hosts } = fleet;
  await world.apply(pool("home"), machine("db", { power: "Off" }));
  await world.apply(poolOn("b"));
  const { agent } = hosts.get("b");
  agent.openStream = async () => {
    delete agent.openStream;
    await sleep(world.clock, 100);
    world.database.fault = "before";
    throw new Error("planted");
  };
  fleet.drain("home");
  await world.settle(60_000);
  expect(world.errors).toMatchObject([{ cause: "fake disk failure" }]);
  expect(world.get("Machine", "db").status).toMatchObject({ pool: "b", state: "Stopped" });
});

test("a later copy that an order to discard leaves alone becomes a stray", async () => {
  const fleet = await Fleet.start({ hosts: ["a", "b"] });
  const { world, hosts } = fleet;
  await world.apply(poolOn("a"), machine("db", { disposable: true }));
  await world.apply(pool("a2", { host: "a" }));
  const backup = backUp(world);
  fleet.drain("a");
  await world.settle(1000);
  hosts.get("a").powerOff();
  await restartOn(fleet, backup);
  await world.apply(poolOn("b"));
  await world.settle(60_000);
  await fleet.fence("a");
  hosts.get("a").heal();
  hosts.get("a").start();
  await world.settle(130_000);
  expect(world.all("Stray")).toMatchObject([{ host: "a", pool: "a2", heir: "Machine/default/db" }]);
});
