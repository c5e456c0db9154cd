// Seeded runs of drains, taints, edits and faults on three hosts, with the promises checked after every task.
import { expect, test } from "vitest";
import { machineClass, volume } from "../support/manifests.js";
import { API, seededRandom } from "../support/simulation.js";
import { Fleet, guest, OWN_DISK, poolOn } from "./fleet.js";

const SEEDS = Number(process.env.SEEDS ?? 12);
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 0);
const HOSTS = ["a", "b", "c"];
const POOLS = { a: "a", a2: "a", b: "b", c: "c" };
const NAMES = ["m1", "m2", "m3", "m4", "m5", "m6"];
const TAINT = { key: "leave", effect: "NoExecute" };

const declaredPool = (name, taints) => poolOn(name, { host: POOLS[name], limits: { cpu: 4 }, taints });

async function churn(seed, steps) {
  const dice = seededRandom(seed + 1);
  const chance = (odds) => dice.fraction() < odds;
  const pick = (items) => items[Math.floor(dice.fraction() * items.length)];
  const fleet = await Fleet.start({ seed, hosts: HOSTS, processors: { c: "other" } });
  const { world } = fleet;
  const healthyPools = Object.keys(POOLS).map((name) => declaredPool(name, []));
  await world.apply(machineClass("large", { cpu: 2 }), volume("shared"), healthyPools);
  const randomGuest = () =>
    guest(pick(NAMES), {
      class: pick(["small", "small", "small", "large"]),
      power: pick(["On", "On", "On", "Off"]),
      disposable: chance(0.4),
      volumes: [OWN_DISK, { name: "shared", volume: "shared" }].filter((_, index) => chance(index ? 0.15 : 0.8)),
    });
  const refused = (error) => expect(["Conflict", "NotFound", "ServiceUnavailable"]).toContain(error.reason);
  const off = new Set();
  const revive = (host) => {
    host.heal();
    if (off.delete(host)) host.start();
  };
  for (let step = 0; step < steps; step++) {
    const [host, pool] = [fleet.hosts.get(pick(HOSTS)), pick(Object.keys(POOLS))];
    if (chance(0.25)) world.writer.apply([randomGuest()], API).catch(refused);
    if (chance(0.04)) world.writer.delete(world.ref("Machine", pick(NAMES)), {}, API).catch(refused);
    if (chance(0.1)) world.writer.apply([declaredPool(pool, chance(0.3) ? [TAINT] : [])], API).catch(refused);
    if (chance(0.3) && world.store.writable)
      fleet.setDrain(pool, chance(0.4) ? { allowRestart: chance(0.7) } : undefined);
    if (chance(0.02)) world.database.fault = pick(["before", "after"]);
    if (chance(0.03)) host.cut();
    if (chance(0.04) && !off.has(host)) host.restart();
    if (chance(0.04) && !off.has(host))
      for (const { tags } of host.onHost("vm").slice(0, 1)) host.driver.crash(tags.id);
    if (chance(0.02)) {
      host.powerOff();
      off.add(host);
      await fleet.run(60_000);
      if (chance(0.7)) world.plane.agents.liveness.fence(host.name).catch(refused);
    } else if (chance(0.3)) revive(host);
    let tasks = pick([3, 10, 30, 100]);
    await fleet.run(pick([100, 20_000]), () => tasks-- === 0);
    if (chance(0.03)) {
      world.database.fault = undefined;
      await world.restart();
    }
  }
  world.database.fault = undefined;
  for (const host of fleet.hosts.values()) revive(host);
  await fleet.run(30_000);
  for (const pool of Object.keys(POOLS)) fleet.setDrain(pool);
  world.writer.apply(healthyPools, API);
  await fleet.run(400_000);
  fleet.expectTidy();
  for (const { metadata, status } of world.all("Machine")) {
    expect(metadata.deletionTimestamp).toBeUndefined();
    expect(["Pending", "Running", "Stopped"]).toContain(status.state);
    expect(world.ready("Machine", metadata.name).reason).not.toBe("Scheduling");
    expect(fleet.condition("Machine", metadata.name, "Evicting")).toBeUndefined();
  }
  const batches = world.database.history.length;
  await fleet.run(200_000);
  expect(world.database.history.slice(batches), "a fleet at rest writes nothing").toEqual([]);
  return world.all("Event").map(({ reason }) => reason);
}

test(
  "no machine runs twice, no limit overshoots and no write is lost",
  async () => {
    const seen = new Set();
    for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
      const inSeed = (error) => Promise.reject(Object.assign(error, { message: `seed ${seed}: ${error.message}` }));
      for (const reason of await churn(seed, 150).catch(inSeed)) seen.add(reason);
    }
    // A run in which nothing happens would prove nothing.
    expect([...seen]).toEqual(expect.arrayContaining(["Moved", "MoveFailed", "MoveCalledOff", "StartingAfresh"]));
  },
  SEEDS * 2500,
);
