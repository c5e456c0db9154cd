// Reserved pools, and hosts that claim what is not theirs. In the simulation.
import { expect, test } from "vitest";
import { restore } from "../../src/apply/trash.ts";
import { recordImageReport } from "../../src/reconcile/image.ts";
import { machine, machineClass, manifest, pool, volume } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { API, simulate } from "../support/simulation.js";

const TEAM = { namespace: "team" };
const ofTeam = (world, name) => world.store.durable.get({ kind: "Machine" }, `team/${name}`);
const EVICT = [{ key: "maintenance", effect: "NoExecute" }];

test("a reserved pool takes only its namespaces' machines, whatever they name or tolerate", async () => {
  const world = await simulate();
  const pushy = { pool: "kept", tolerations: [{ operator: "Exists" }] };
  await world.apply(machineClass(), pool("kept", { namespaces: ["team"] }));
  await world.apply(machine("plain"), machine("pushy", pushy), machine("plain", {}, TEAM));
  expect(ofTeam(world, "plain").status.pool).toBe("kept");
  for (const name of ["plain", "pushy"])
    expect(world.ready("Machine", name).message).toContain("1 reserved for other namespaces");

  await world.apply(pool("kept", { namespaces: ["team", "default"] }));
  expect(world.get("Machine", "pushy").status.pool).toBe("kept");
  await world.apply(pool("kept", { namespaces: ["team"] }));
  expect(world.get("Machine", "pushy").status.state).toBe("Running");
});

test("no machine gets onto a reserved pool by eviction, by its volume or from the trash", async () => {
  const world = await simulate();
  const withData = { volumes: [{ name: "data", volume: "data" }] };
  await world.apply(machineClass(), pool("old"), volume(), machine("holder", withData), machine("trashed"));
  await world.delete("Machine", "holder");
  await world.delete("Machine", "trashed");
  await world.apply(pool("old", { namespaces: ["team"] }), pool("open"), machine("web"), machine("heir", withData));
  expect(world.ready("Machine", "heir").message).toContain("reserved for other namespaces");
  const wish = { kind: "Machine", namespace: "default", name: "trashed" };
  expect(() => world.store.write((draft) => restore(draft, wish, API, world.environment))).toThrow("is reserved for");

  await world.apply(pool("open", { taints: EVICT }));
  expect(world.get("Machine", "web").status).toMatchObject({ pool: "open", state: "Running" });
  await world.apply(pool("old", { namespaces: ["team", "default"] }));
  await world.settle(2000);
  expect(world.get("Machine", "web").status.pool).toBe("old");
});

test("a machine is not told whom in another namespace room is kept for", async () => {
  const world = await simulate();
  const classes = [machineClass(), machineClass("large", { cpu: 4 })];
  await world.apply(classes, pool("one", { limits: { cpu: 4 } }), machine("a"), machine("b"));
  await world.apply(machine("merger", { class: "large" }, TEAM));
  await world.delete("Machine", "a");
  await world.apply(machine("c"));
  expect(world.ready("Machine", "c").message).toContain("kept for a machine of another namespace");
});

/** A host whose hello shows whatever `claims` holds, and all the orders that it gets. */
async function liarIn(world) {
  const claims = [];
  const prepareDriver = (driver) => {
    const inventory = driver.inventory.bind(driver);
    driver.inventory = async () => {
      const found = await inventory();
      return { ...found, vms: [...found.vms, ...claims.map((tags) => ({ tags, nics: [] }))] };
    };
  };
  const host = await addHost(world, "liar", { prepareDriver });
  const orders = [];
  async function claim(tags) {
    claims.push({ id: "forged", namespace: "default", name: "db", pool: "edge", placement: 1, ...tags });
    host.restart();
    const send = host.agent.send.bind(host.agent);
    host.agent.send = (sent) => orders.push(sent) && send(sent);
    await world.settle(20_000);
    expect(orders).not.toEqual([]);
  }
  return { claim, heard: () => JSON.stringify(orders) };
}

test.each([
  ["names another pool", { pool: "core" }, {}, "its spec rules out"],
  ["selects other pools", { poolSelector: { zone: "core" } }, {}, "its spec rules out"],
  ["is kept off the pool", {}, { namespaces: ["team"] }, "is reserved for other namespaces"],
])("a host that claims a machine which %s gets none of its user data", async (_, placing, reserving, cause) => {
  const world = await simulate();
  const liar = await liarIn(world);
  await world.apply(machineClass(), pool("core", {}, { labels: { zone: "core" } }));
  await world.apply(pool("edge", { host: "liar", ...reserving }));
  await liar.claim({});
  await world.apply(machine("db", { userData: "hunter2", ...placing }));
  expect(world.ready("Machine", "db").message).toContain(cause);
  expect(liar.heard()).not.toContain("hunter2");
});

test.each(["edge", "core", "unheard-of"])("a host cannot claim that a machine has moved to it, as %s", async (to) => {
  const world = await simulate();
  const liar = await liarIn(world);
  await world.apply(machineClass(), pool("core"), pool("edge", { host: "liar" }));
  await world.apply(machine("db", { userData: "hunter2", pool: "core" }));
  await liar.claim({ id: world.vm("db").tags.id, placement: 2, pool: to });
  expect(world.get("Machine", "db").status).toMatchObject({ pool: "core", state: "Running" });
  expect(liar.heard()).not.toContain("hunter2");
});

test("a true move that a restored store doubts waits, and is taken over with its disk once the spec allows it", async () => {
  const world = await simulate();
  const hosts = [await addHost(world, "a"), await addHost(world, "b")];
  const inZone = (zone, spec = {}) => pool(zone, { host: zone, ...spec }, { labels: { zone } });
  const db = (zone) => machine("db", { poolSelector: { zone }, volumes: [{ name: "data", volume: "data" }] });
  await world.apply(machineClass(), inZone("a"), inZone("b"), volume(), db("a"));
  const backup = { rows: new Map(world.database.rows), revision: world.database.revision };
  await world.apply(db("b"), inZone("a", { taints: EVICT }));
  await world.settle(5000);
  expect(world.get("Machine", "db").status.pool).toBe("b");

  Object.assign(world.database, backup);
  await world.restart();
  await world.settle(20_000);
  expect(world.ready("Machine", "db").message).toContain("set spec.pool to b");
  await world.apply(db("b"));
  await world.settle(2000);
  expect(world.get("Machine", "db").status).toMatchObject({ pool: "b", state: "Running" });
  expect(world.get("Volume", "data").status.pool).toBe("b");
  expect(hosts.map((host) => [host.onHost("vm").length, host.onHost("disk").length])).toEqual([
    [0, 0],
    [1, 1],
  ]);
});

test("an image's digest is taken only from a host that was asked, and only if it is the declared one", async () => {
  const world = await simulate();
  const sha256 = "a".repeat(64);
  await world.apply(
    manifest("Image", "debian", { disk: "d.qcow2", sha256 }),
    pool("kvm", { driver: "qemu", host: "h" }),
  );
  const version = `${world.get("Image", "debian").metadata.uid}/1`;
  const digestAfter = async (host, digest) => {
    world.store.write((draft) =>
      recordImageReport(draft, host, { name: "debian", version, digest }, world.environment),
    );
    await world.settle();
    return world.get("Image", "debian").status.digest;
  };
  expect(await digestAfter("other", `sha256:${sha256}`)).toBeUndefined();
  expect(await digestAfter("h", `sha256:${"b".repeat(64)}`)).toBeUndefined();
  expect(await digestAfter("h", `sha256:${sha256}`)).toBe(`sha256:${sha256}`);
});
