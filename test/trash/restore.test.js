import { beforeEach, expect, test } from "vitest";
import { purge, restore, summaryOf, trashIn } from "../../src/apply/trash.ts";
import { newObject } from "../../src/reconcile/lifecycle.ts";
import { claimFromTrash } from "../../src/reconcile/trash/claim.ts";
import { TRASH_KEPT_MS } from "../../src/resources/trash.ts";
import { attachments, machine, machineClass, network, pool, volume } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { API, MemoryDatabase, simulate } from "../support/simulation.js";

const base = [machineClass(), network(), pool("a", { host: "kvm", limits: { machines: 2 } })];
const db = machine("db", { ...attachments, userData: "the-password" }, { labels: { app: "db" } });
const user = (spec) => machine("user", { volumes: [{ name: "data", volume: "data" }], ...spec });

let world;
let host;
beforeEach(async () => {
  world = await simulate();
  host = await addHost(world, "kvm");
  await world.apply(base);
  return () => expect(world.errors).toEqual([]);
});

const trash = () => trashIn(world.store.head, world.clock.now()).map(summaryOf);
const listed = () => trash().map(({ name, state }) => `${name} ${state}`);
const idsOnHost = (options) =>
  ["vm", "disk"].flatMap((sort) => host.onHost(sort, options).map(({ tags }) => tags.id)).sort();
const write = (change) => world.run((async () => world.store.write(change))());
const restoring = (kind, name, more) => (draft) =>
  restore(draft, { ...world.ref(kind, name), ...more }, API, world.environment);
const restoreNow = (...what) => write(restoring(...what));
function purgeNow(kind, name) {
  const ids = trash().flatMap((entry) => (entry.name === name ? entry.id : []));
  return write((draft) => purge(draft, { ...world.ref(kind, name), ids }, world.clock.now()));
}

/** Resolves to the ids of its vm and disk. */
async function deletedDb() {
  await world.apply(db);
  const ids = idsOnHost();
  await world.delete("Machine", "db");
  return ids;
}

test("a machine made anew says that the earlier one's disks are in the trash", async () => {
  const hints = () => world.all("Event").filter(({ reason }) => reason === "EarlierDisksInTrash");
  await deletedDb();
  expect(hints()).toEqual([]);
  await world.apply(db);
  expect(hints()).toMatchObject([
    { message: expect.stringContaining("drover restore machine db -n default --replace") },
  ]);
});

test("a machine comes back as declared, with its boot disk and ephemeral volumes, and any owner may have it", async () => {
  const ids = await deletedDb();
  expect(listed()).toEqual(["db Kept", "db-scratch Kept"]);
  expect([...world.database.rows.values()].join()).not.toContain("the-password");
  await world.restart();
  await world.settle(5000);
  await restoreNow("Machine", "db");
  expect(idsOnHost()).toEqual(ids);
  expect(world.get("Machine", "db")).toMatchObject({ spec: db.spec, metadata: { labels: { app: "db" } } });
  expect(world.ready("Machine", "db").status).toBe("True");
  expect([trash(), idsOnHost({ trashed: true })]).toEqual([[], []]);
  expect(await world.commit([db])).toMatchObject({ outcome: "applied" });
  expect(idsOnHost()).toEqual(ids);
});

test("a machine that waits for a restored volume gets that disk, however long its host is away", async () => {
  await world.apply(volume("data", {}, { labels: { a: "b" } }), user());
  const [{ tags }] = host.onHost("disk");
  await world.delete("Machine", "user");
  await world.delete("Volume", "data");
  await world.apply(pool("b"), user());
  host.cut();
  await restoreNow("Volume", "data");
  expect(world.ready("Volume", "data").reason).toBe("Restoring");
  expect(world.get("Machine", "user").status.state).toBe("Pending");
  host.heal();
  await world.settle(1000);
  expect(host.vm("user").running.disks).toEqual([{ id: tags.id, device: "data" }]);
  expect(world.get("Volume", "data").metadata.labels).toEqual({ a: "b" });
});

test("a name that was made anew is left alone, unless its fresh disks are to be swapped into the trash", async () => {
  const old = await deletedDb();
  await world.commit([machine("db", { ...attachments, disposable: true })]);
  const [fresh, { uid }] = [idsOnHost(), world.get("Machine", "db").metadata];
  await expect(restoreNow("Machine", "db")).rejects.toThrow("--replace");
  for (const [inUse, trashed] of [
    [old, fresh],
    [fresh, old],
  ]) {
    await restoreNow("Machine", "db", { replace: true });
    expect([idsOnHost(), idsOnHost({ trashed: true })]).toEqual([inUse, trashed]);
    expect(world.get("Machine", "db").metadata).toMatchObject({ uid, owner: { type: "source" } });
    expect(world.ready("Machine", "db").status).toBe("True");
  }
});

test("a volume's disk is swapped only while its machine is off", async () => {
  await world.apply(volume(), user());
  const [{ tags }] = host.onHost("disk");
  await world.delete("Machine", "user");
  await world.delete("Volume", "data");
  await world.apply(volume(), user());
  const [fresh] = host.onHost("disk");
  await expect(restoreNow("Volume", "data", { replace: true })).rejects.toThrow("power that off first");
  await world.apply(user({ power: "Off" }));
  await restoreNow("Volume", "data", { replace: true });
  await world.apply(user());
  expect(host.vm("user").running.disks).toEqual([{ id: tags.id, device: "data" }]);
  expect(host.onHost("disk", { trashed: true })).toMatchObject([fresh]);
});

test("a restored machine waits for room, and goes back to the trash if it is deleted meanwhile", async () => {
  const ids = await deletedDb();
  await world.apply(machine("one", { disposable: true }), machine("two"));
  await restoreNow("Machine", "db");
  expect(world.ready("Machine", "db").message).toBe("its restored disks are on pool a, which is out of machines");
  host.restart();
  await world.settle();
  expect(world.all("Stray")).toEqual([]);
  await world.delete("Machine", "db");
  expect(idsOnHost({ trashed: true })).toEqual(ids);
  await restoreNow("Machine", "db");
  await world.delete("Machine", "one");
  expect(host.vm("db").running).toBeDefined();
});

test("a restore that its host cannot carry out says so, and the machine starts afresh only after a purge", async () => {
  const ids = await deletedDb();
  for (const id of ids) host.journal.set(`trash/${id}`, undefined);
  await restoreNow("Machine", "db");
  expect(world.ready("Machine", "db").message).toContain("not in its host's trash");
  expect(idsOnHost()).toEqual([]);
  await purgeNow("Machine", "db");
  expect([world.ready("Machine", "db").status, trash()]).toEqual(["True", []]);
});

test("a purge erases a machine with its ephemeral volumes, also once its host is back, and nothing else", async () => {
  await deletedDb();
  await world.apply(db, machine("web"));
  await world.delete("Machine", "web");
  const live = idsOnHost();
  host.kill();
  await purgeNow("Machine", "db");
  expect(listed()).toEqual(["db Purging", "db-scratch Purging", "web Kept"]);
  host.start();
  await world.settle();
  expect(listed()).toEqual(["web Kept"]);
  expect([idsOnHost(), idsOnHost({ trashed: true }).length]).toEqual([live, 1]);
});

test("a disposable machine leaves no entry, and the others go after seven days", async () => {
  await world.apply(pool("b"), machine("cattle", { ...attachments, disposable: true }), machine("pet", { pool: "b" }));
  await world.delete("Machine", "cattle");
  await world.delete("Machine", "pet");
  expect(listed()).toEqual(["pet Kept"]);
  host.kill();
  await world.settle(TRASH_KEPT_MS - 60_000);
  expect(listed()).toEqual(["pet Kept"]);
  await world.settle(60_000);
  expect(world.all("TrashEntry")).toEqual([]);
});

test("a server with an empty store learns of the trash from its hosts", async () => {
  const ids = await deletedDb();
  world.database = new MemoryDatabase();
  await world.restart();
  await world.settle(120_000);
  await expect(restoreNow("Machine", "db")).rejects.toThrow("no manifest");
  await world.apply(base, db);
  await restoreNow("Machine", "db", { replace: true });
  expect(idsOnHost()).toEqual(ids);
});

test("a write that declares a machine or one of its volumes again can have it take its disks from the trash", async () => {
  const ids = await deletedDb();
  await write((draft) => {
    draft.put(newObject(db, API.owner, world.environment));
    expect(claimFromTrash(draft, db, world.environment)).toBe(true);
  });
  expect(idsOnHost()).toEqual(ids);
  await world.apply(machine("db"));
  expect(listed()).toEqual(["db-scratch Kept"]);
  await write((draft) => {
    const object = draft.get({ kind: "Machine" }, "default/db");
    draft.put({ ...object, spec: db.spec });
    expect(claimFromTrash(draft, db, world.environment)).toBe(true);
  });
  expect(idsOnHost()).toEqual(ids);
});

test.each(["server", "agent"])("a swap loses nothing wherever the %s is killed", async (victim) => {
  let trashed = await deletedDb();
  await world.apply(db);
  for (let tasks = 0; tasks < 70; tasks += 2) {
    const inUse = idsOnHost();
    world.store.write(restoring("Machine", "db", { replace: true }));
    await world.clock.run(world.store.flushed());
    await world.clock.advance(100, tasks);
    await (victim === "server" ? world : host).restart();
    await world.settle(3000);
    expect([idsOnHost(), idsOnHost({ trashed: true })], `after ${tasks} tasks`).toEqual([trashed, inUse]);
    expect([world.ready("Machine", "db").status, listed().sort()]).toEqual(["True", ["db Kept", "db-scratch Kept"]]);
    trashed = inUse;
  }
});
