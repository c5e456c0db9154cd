import { beforeEach, expect, test } from "vitest";
import { attachments, machine, machineClass, network, pool, volume } from "../support/manifests.js";
import { API, MemoryDatabase, simulate } from "../support/simulation.js";

const base = [
  machineClass(),
  network(),
  pool("a", { limits: { machines: 2 } }),
  pool("b", { limits: { machines: 1 } }),
  volume(),
];
const machines = [
  machine("db", { ...attachments, volumes: [{ name: "data", volume: "data" }] }),
  machine("web", attachments),
];

let world;
beforeEach(async () => {
  world = await simulate();
  await world.apply(base, machines);
});

test("a server with an empty store destroys nothing, and machines take over the guests of their names", async () => {
  const before = structuredClone(world.journal.entries);
  world.database = new MemoryDatabase();
  await world.restart();
  await world.apply(base, machine("new", attachments), machine("too-many"));
  expect(world.get("Machine", "new").status.networkInterfaces[0].ip).toBe("10.1.0.4");
  expect(world.get("Machine", "too-many").status.state).toBe("Pending");
  await world.apply(machines.toReversed());
  for (const [id, entry] of before) expect(world.journal.entries.get(id)).toEqual(entry);
  expect(world.onHost("vm")).toHaveLength(3);
  expect(["db", "web"].map((name) => world.ready("Machine", name).status)).toEqual(["True", "True"]);
  expect(world.all("Stray")).toEqual([]);
  const started = world.all("Event").filter(({ reason }) => reason === "Started");
  expect(started.map(({ involvedObject }) => involvedObject.name)).toEqual(["new"]);
});

test("a server with an older store takes over a guest that has since been replaced", async () => {
  const backup = { rows: new Map(world.database.rows), revision: world.database.revision };
  await world.delete("Machine", "web");
  await world.apply(machine("web", attachments));
  const replacement = world.vm("web");
  Object.assign(world.database, backup);
  await world.restart();
  expect(world.onHost("vm")).toHaveLength(2);
  expect(world.vm("web").running).toMatchObject({
    bootId: replacement.running.bootId,
    disks: replacement.running.disks,
  });
  expect(world.ready("Machine", "web").status).toBe("True");
});

test.each(["vm", "disk"])("a vanished %s is reported, and made anew only if disposable", async (sort) => {
  await world.apply(machine("cattle", { ...attachments, disposable: true }));
  for (const { tags } of world.onHost(sort)) world.journal.set(tags.id, undefined);
  await world.settle(61_000);
  expect(["db", "web", "cattle"].map((name) => world.ready("Machine", name).reason)).toEqual([
    "Lost",
    "Lost",
    "Running",
  ]);
  await world.restart();
  expect(world.onHost(sort).map(({ tags }) => tags.name)).toEqual([sort === "vm" ? "cattle" : "cattle-scratch"]);
});

test("a host is told nothing that is not durable", async () => {
  world.database.fault = "before";
  await expect(world.run(world.writer.delete(world.ref("Machine", "web"), {}, API))).rejects.toMatchObject({
    reason: "ServiceUnavailable",
  });
  await world.settle(5000);
  expect(world.vm("web").running).toBeDefined();
  expect(world.get("Machine", "web").metadata.deletionTimestamp).toBeUndefined();
});

test("hooks see every run, and a controller that fails is tried again", async () => {
  const runs = [];
  let failures = 2;
  const before = (controller) => {
    if (controller === "scheduling" && failures-- > 0) throw new Error("planted");
  };
  world = await simulate({
    hooks: { before, after: (controller, _key, { error }) => runs.push(`${controller} ${error?.message ?? "ok"}`) },
  });
  failures = 3;
  await world.apply(base, machines);
  await world.settle(5000);
  expect(runs).toEqual(expect.arrayContaining(["machine ok", "scheduling planted", "scheduling ok"]));
  expect(world.get("Machine", "web").status.state).toBe("Running");
});
