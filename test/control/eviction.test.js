import { expect, test, vi } from "vitest";
import { Machine } from "../../src/resources/registry.ts";
import { Fleet, guest, OWN_DISK, poolOn } from "../simulation/fleet.js";
import { machineClass, manifest, pool, volume } from "../support/manifests.js";
import { API } from "../support/simulation.js";

const taints = [{ key: "maintenance", effect: "NoExecute" }];
const many = (count, spec) => Array.from({ length: count }, (_, index) => guest(`m${index}`, spec));

/** Hosts a, b and c, with the machines on pool a, which is the only one so far. */
async function onA(machines, options) {
  const fleet = await Fleet.start({ hosts: ["a", "b", "c"], ...options });
  await fleet.world.apply(poolOn("a"), machines);
  await fleet.run();
  return fleet;
}

async function change(fleet, ...manifests) {
  fleet.world.writer.apply(manifests.flat(), API);
  await fleet.run(1000);
}

async function loseHost(fleet, name) {
  fleet.hosts.get(name).powerOff();
  await fleet.run(60_000);
}

async function bringBack(fleet, name) {
  fleet.hosts.get(name).heal();
  fleet.hosts.get(name).start();
  await fleet.run(20_000);
}

test("an evicted machine runs on and says why until there is room, then moves live as the same machine", async () => {
  const tolerations = [{ key: "maintenance", operator: "Exists" }];
  const fleet = await onA([guest("db"), guest("stays", { tolerations })]);
  const { world } = fleet;
  const [before, { running }] = [world.get("Machine", "db"), fleet.executing("db")[0]];
  await change(fleet, poolOn("a", { taints }), poolOn("b", { limits: { machines: 0 } }));
  expect(world.get("Machine", "db").status).toMatchObject({ state: "Running", pool: "a" });
  expect(world.ready("Machine", "db")).toMatchObject({
    status: "True",
    message: expect.stringContaining("at the limit"),
  });
  expect(fleet.condition("Machine", "db", "Evicting").reason).toBe("NoRoom");
  expect(Machine.columns(world.get("Machine", "db")).Message).toMatch(/^waiting to leave pool a: .*at the limit/);
  world.writer.apply([poolOn("b", { limits: { machines: 1 } })], API);
  await fleet.run(1000, () => world.get("Machine", "db").status.state === "Moving");
  expect(["a", "b"].map((name) => world.get("MachinePool", name).status.resources.machines)).toEqual([2, 1]);
  await fleet.run(1000);
  const { networkInterfaces } = before.status;
  expect(world.get("Machine", "db")).toMatchObject({
    metadata: { uid: before.metadata.uid, generation: 1 },
    status: { state: "Running", pool: "b", networkInterfaces },
  });
  expect(fleet.executing("db")).toMatchObject([{ host: "b", running: { bootId: running.bootId } }]);
  expect(fleet.executing("stays")).toMatchObject([{ host: "a" }]);
  expect(fleet.reasons("db").slice(-2)).toEqual(["Evicting", "Moved"]);
  expect(fleet.condition("Machine", "db", "Evicting")).toBeUndefined();
  fleet.expectTidy();
});

test("while a drain waits, it sees the room that others take and free", async () => {
  const fleet = await onA(many(3));
  const onB = () => fleet.world.get("MachinePool", "b").status.resources.machines;
  const moved = () => many(3).filter(({ metadata }) => fleet.world.get("Machine", metadata.name).status.pool === "b");
  await change(fleet, poolOn("b", { limits: { machines: 2 } }), guest("x", { pool: "b" }), guest("y", { pool: "b" }));
  fleet.drain("a");
  await fleet.run(1000);
  expect([onB(), moved().length]).toEqual([2, 0]);
  fleet.world.writer.delete({ kind: "Machine", namespace: "default", name: "x" }, {}, API);
  await fleet.run(2000);
  expect([onB(), moved().length]).toEqual([2, 1]);
  await change(fleet, poolOn("b", { limits: { machines: 3 } }));
  await fleet.run(1000);
  expect([onB(), moved().length]).toEqual([3, 2]);
});

test("between two pools of one host nothing is copied, and the machine is ready throughout", async () => {
  const prepareDriver = (driver) => {
    driver.moves.send = () => expect.unreachable();
  };
  const fleet = await onA([guest("db")], { prepareDriver });
  await change(fleet, poolOn("b"), pool("a2", { host: "a" }));
  fleet.drain("a");
  await fleet.run(1000, () => void expect(fleet.world.ready("Machine", "db").status).toBe("True"));
  expect(fleet.world.get("Machine", "db").status.pool).toBe("a2");
  fleet.expectTidy();
});

test.each([
  [3, [2, 1]],
  [1, [1]],
])("machines that wait to grow do so within their new pool's limit of %i", async (cpu, sizes) => {
  const fleet = await onA(many(sizes.length));
  await change(fleet, poolOn("a", { limits: { cpu: sizes.length } }));
  await change(fleet, machineClass("small", { cpu: 2 }), pool("a2", { host: "a", limits: { cpu } }));
  fleet.drain("a");
  await fleet.run(1000);
  expect(fleet.executing().map(({ tags, running }) => [tags.pool, running.size.cpus])).toEqual(
    sizes.map((size) => ["a2", size]),
  );
});

test("a drain restarts nothing unless allowed, moves stopped machines, and names what stays", async () => {
  const data = { name: "data", volume: "data" };
  const machines = [guest("on"), guest("off", { power: "Off" }), guest("pinned", { pool: "a", volumes: [data] })];
  const fleet = await onA([volume("data"), ...machines], { processors: { b: "other" } });
  const { world } = fleet;
  await change(fleet, poolOn("b"));
  fleet.drain("a");
  await fleet.run(1000);
  expect(world.get("Machine", "off").status).toMatchObject({ pool: "b", state: "Stopped" });
  expect(["on", "pinned"].map((name) => fleet.condition("Machine", name, "Evicting").reason)).toEqual([
    "NeedsRestart",
    "Pinned",
  ]);
  expect(fleet.condition("MachinePool", "a", "Drained")).toMatchObject({ status: "False", reason: "Blocked" });
  fleet.drain("a", true);
  await world.delete("Machine", "pinned");
  expect(fleet.executing("on")).toMatchObject([{ host: "b" }]);
  expect(world.get("Machine", "on").status.restarts).toBeUndefined();
  const { status, message } = fleet.condition("MachinePool", "a", "Drained");
  expect([status, message]).toEqual(["True", expect.stringContaining("default/data")]);
});

test("a machine goes where it can stay running, though another pool has more room", async () => {
  const fleet = await onA([guest("db")], { processors: { b: "other" } });
  await change(fleet, poolOn("b"), poolOn("c", { limits: { machines: 1 } }), poolOn("a", { taints }));
  expect(fleet.executing("db")).toMatchObject([{ host: "c" }]);
});

test("a drain is no drift, outlasts commits and restarts, and keeps even tolerant machines off", async () => {
  const fleet = await Fleet.start({ hosts: ["a"] });
  const { world } = fleet;
  await world.commit([poolOn("a")]);
  fleet.drain("a");
  await world.commit([poolOn("a", { limits: { cpu: 8 } }), guest("new", { tolerations: [{ operator: "Exists" }] })]);
  await world.restart();
  await fleet.run(20_000);
  expect(world.all("Intent")).toEqual([]);
  expect(world.ready("Machine", "new").message).toContain("1 drained");
  fleet.setDrain("a");
  await fleet.run();
  expect(world.get("Machine", "new").status.state).toBe("Running");
  expect(fleet.condition("MachinePool", "a", "Drained")).toBeUndefined();
});

test("a host copies no more machines at once than its driver allows", async () => {
  const fleet = await onA(many(7));
  await change(fleet, poolOn("b"), poolOn("c"));
  fleet.drain("a");
  let most = 0;
  await fleet.run(5000, () => {
    const leaving = fleet.world.all("Machine").filter(({ status }) => status.state === "Moving" && status.pool === "a");
    most = Math.max(most, leaving.length);
  });
  expect(most).toBe(2);
  expect(fleet.hosts.get("a").onHost("vm")).toEqual([]);
  fleet.expectTidy();
});

test("a set loses no more members to a drain than its maxUnavailable", async () => {
  const spec = { replicas: 4, maxUnavailable: 1, template: { spec: { class: "small" } } };
  const fleet = await onA([manifest("MachineSet", "web", spec)], { mostCopies: 10, processors: { b: "other" } });
  const members = fleet.world.names("Machine");
  await change(fleet, poolOn("b"));
  fleet.drain("a", true);
  let fewest = 4;
  await fleet.run(5000, () => {
    fewest = Math.min(fewest, fleet.executing().length);
  });
  expect(fewest).toBe(3);
  expect(fleet.hosts.get("b").onHost("vm")).toHaveLength(4);
  expect(fleet.world.names("Machine")).toEqual(members);
});

test("a host whose disk is full fails the move, and the next attempt goes elsewhere", async () => {
  const fleet = await onA([guest("db")]);
  const { journal } = fleet.hosts.get("b");
  const { set } = journal;
  journal.set = (key, value) => {
    if (value?.disk) throw new Error("no space left on device");
    set(key, value);
  };
  await change(fleet, poolOn("b"), poolOn("c", { limits: { machines: 1 } }), poolOn("a", { taints }));
  expect(fleet.executing("db")).toMatchObject([{ host: "a" }]);
  expect(fleet.condition("Machine", "db", "Evicting").message).toContain("no space left on device");
  expect(fleet.reasons("db")).toContain("MoveFailed");
  await fleet.run(10_000);
  expect(fleet.executing("db")).toMatchObject([{ host: "c" }]);
  fleet.expectTidy();
});

test.each(["usual", "other"])("a guest halted for a move goes on though its host is cut off (%s CPU)", async (b) => {
  const fleet = await onA([guest("db")], { processors: { b } });
  await change(fleet, poolOn("b"));
  fleet.drain("a", true);
  await fleet.run(1000, () => fleet.executing("db").length === 0);
  fleet.hosts.get("a").cut();
  await fleet.run(60_000);
  expect(fleet.executing("db")).toMatchObject([{ host: "a" }]);
});

test("a copy that has arrived survives a second attempt to relay it, as after a restart of the server", async () => {
  const fleet = await onA([guest("db", { disposable: true })]);
  await change(fleet, poolOn("b"));
  const { agent } = fleet.hosts.get("b");
  const openStream = vi.spyOn(agent, "openStream");
  fleet.drain("a");
  await fleet.run(1000, () => fleet.world.store.head.size({ kind: "Leftover" }) > 0);
  (await agent.openStream(...openStream.mock.calls[0])).destroy();
  await fleet.run(1000);
  expect(fleet.executing("db")).toMatchObject([{ host: "b" }]);
  fleet.expectTidy();
});

test("a plan tells a move from a restart, and a taint that restarts many machines is held", async () => {
  const fleet = await Fleet.start({ hosts: ["a", "b", "c"], processors: { c: "other" } });
  const { world } = fleet;
  await world.commit([poolOn("a"), ...many(4)]);
  const effectsWith = async (other) => {
    const plan = await world.run(
      world.writer.apply([poolOn(other), poolOn("a", { taints })], { ...API, adopt: true, dryRun: true }),
    );
    return plan.effects.map(({ effect }) => effect);
  };
  expect(await effectsWith("b")).toEqual(Array(4).fill("move"));
  expect(await effectsWith("c")).toEqual(Array(4).fill("restart"));
  expect((await world.commit([poolOn("a", { taints }), poolOn("c"), ...many(4)])).hold.reasons[0]).toContain(
    "restart 4",
  );
  expect((await world.commit([poolOn("a", { taints }), poolOn("b"), ...many(4)])).hold).toBeUndefined();
  expect(fleet.hosts.get("b").onHost("vm")).toHaveLength(4);
});

test("a resize that comes with a taint still counts as a restart", async () => {
  const { world } = await onA([guest("db")]);
  const manifests = [poolOn("a", { taints }), poolOn("b"), machineClass("small", { cpu: 2 })];
  const { effects } = await world.run(world.writer.apply(manifests, { ...API, dryRun: true }));
  expect(effects).toMatchObject([{ name: "db", effect: "restart" }]);
});

test("only after a fence does a disposable machine start afresh, and any other waits for its host", async () => {
  const withData = { disposable: true, volumes: [OWN_DISK, { name: "data", volume: "data" }] };
  const fleet = await onA([volume("data"), guest("db"), guest("web", { disposable: true }), guest("tied", withData)]);
  const { world } = fleet;
  const { networkInterfaces } = world.get("Machine", "web").status;
  await change(fleet, poolOn("b"));
  await loseHost(fleet, "a");
  expect(world.all("Machine").map(({ status }) => status.state)).toEqual(Array(3).fill("Unknown"));
  await fleet.fence("a");
  expect(world.get("Machine", "web").status).toMatchObject({ state: "Running", pool: "b", networkInterfaces });
  expect(world.ready("Machine", "db")).toMatchObject({
    status: "Unknown",
    message: expect.stringContaining("not disposable"),
  });
  expect(world.ready("Machine", "tied").message).toContain("Volume data");
  await world.restart();
  await bringBack(fleet, "a");
  expect(
    fleet
      .executing()
      .map(({ tags, host }) => `${tags.name} ${host}`)
      .sort(),
  ).toEqual(["db a", "tied a", "web b"]);
  fleet.expectTidy();
});

test("a deletion on a fenced host finishes, and its disks go to the trash when the host returns", async () => {
  const fleet = await onA([volume("data"), guest("db", { volumes: [OWN_DISK, { name: "data", volume: "data" }] })]);
  const { world } = fleet;
  await loseHost(fleet, "a");
  await world.delete("Machine", "db");
  await world.delete("Volume", "data");
  expect(world.names("Machine")).toEqual(["db"]);
  await fleet.fence("a");
  expect([...world.names("Machine"), ...world.names("Volume")]).toEqual([]);
  await bringBack(fleet, "a");
  fleet.expectTidy();
  expect(["vm", "disk"].map((sort) => fleet.hosts.get("a").onHost(sort, { trashed: true }).length)).toEqual([1, 2]);
});

test("a standalone volume outlives a machine that is deleted on a host fenced right after the handover", async () => {
  const fleet = await onA([volume("data"), guest("db", { volumes: [{ name: "data", volume: "data" }] })]);
  const { world } = fleet;
  await change(fleet, poolOn("b"));
  fleet.drain("a");
  await fleet.run(1000, () => world.store.head.size({ kind: "Leftover" }) > 0);
  await loseHost(fleet, "b");
  await fleet.fence("b");
  await world.delete("Machine", "db");
  await bringBack(fleet, "b");
  expect(fleet.hosts.get("b").onHost("vm", { trashed: true })[0].transit).toBeUndefined();
  await change(fleet, guest("heir", { volumes: [{ name: "data", volume: "data" }] }));
  expect(fleet.executing("heir")).toMatchObject([{ host: "b" }]);
  fleet.expectTidy();
});

test.each([
  ["before", () => true],
  ["during", ({ world }) => world.get("Machine", "db").status.state === "Moving"],
])("a store restored from %s a move finds the machine where it went", async (_, isTimeForBackup) => {
  const fleet = await onA([guest("db", { disposable: true })]);
  const { world } = fleet;
  await change(fleet, poolOn("b"));
  fleet.drain("a");
  await fleet.run(1000, () => isTimeForBackup(fleet));
  const backup = { rows: new Map(world.database.rows), revision: world.database.revision };
  await fleet.run(1000);
  const [{ running }] = fleet.executing("db");
  Object.assign(world.database, backup);
  await world.restart();
  await fleet.run(60_000);
  expect(fleet.executing("db")).toMatchObject([{ host: "b", running }]);
  expect(world.ready("Machine", "db").status).toBe("True");
  fleet.expectTidy();
});
