// One move, and one fault after each of its steps in turn.
import { expect, test } from "vitest";
import { volume } from "../support/manifests.js";
import { API } from "../support/simulation.js";
import { Fleet, guest, OWN_DISK, poolOn } from "./fleet.js";

const VOLUMES = [OWN_DISK, { name: "data", volume: "data" }];

async function cutFor(fleet, host, spanMs) {
  fleet.hosts.get(host).cut();
  await fleet.run(spanMs);
  fleet.hosts.get(host).heal();
}

async function powerCycle(fleet, name) {
  const host = fleet.hosts.get(name);
  host.powerOff();
  await fleet.run(20_000);
  host.heal();
  host.start();
}

function killGuest(fleet, name) {
  const host = fleet.hosts.get(name);
  if (host.vm("db")?.running) host.driver.crash(host.vm("db").tags.id);
}

function failAppend({ world }, fault) {
  world.database.fault = fault;
}

/** `kills` marks the faults after which the guest may have had to boot again. */
const FAULTS = {
  "the server is killed": { strike: ({ world }) => world.restart() },
  "a write is lost": { strike: (fleet) => failAppend(fleet, "before") },
  "a write's reply is lost": { strike: (fleet) => failAppend(fleet, "after") },
  "the old agent is killed": { strike: (fleet) => fleet.hosts.get("a").restart() },
  "the new agent is killed": { strike: (fleet) => fleet.hosts.get("b").restart() },
  "the old host is cut off": { strike: (fleet) => cutFor(fleet, "a", 70_000) },
  "the new host is cut off": { strike: (fleet) => cutFor(fleet, "b", 70_000) },
  "the old guest dies": { strike: (fleet) => killGuest(fleet, "a"), kills: true },
  "the new guest dies": { strike: (fleet) => killGuest(fleet, "b"), kills: true },
  "the old host loses power": { strike: (fleet) => powerCycle(fleet, "a"), kills: true },
  "the new host loses power": { strike: (fleet) => powerCycle(fleet, "b"), kills: true },
  "the pool is undrained": { strike: (fleet) => fleet.setDrain("a"), mayStay: true },
  "its spec changes": {
    strike: ({ world }) =>
      void world.writer.apply([guest("db", { volumes: [...VOLUMES, { ...OWN_DISK, name: "more" }] })], API),
    disks: 3,
  },
  "it is deleted": { strike: ({ world }) => void world.writer.delete(world.ref("Machine", "db"), {}, API), ends: true },
};

/** Resolves to whether the move was still under way after that many steps. */
async function interrupt(live, steps, { strike, kills, mayStay, ends, disks = 2 }) {
  const fleet = await Fleet.start({ hosts: ["a", "b"], processors: live ? {} : { b: "other" } });
  const { world } = fleet;
  await world.apply(poolOn("a"), volume("data"), guest("db", { volumes: VOLUMES }));
  await world.apply(poolOn("b", { limits: { cpu: 1 } }));
  const { bootId } = fleet.executing("db")[0].running;
  fleet.drain("a", true);
  await fleet.run(1000, () => world.get("MachinePool", "a").status.drain);
  let left = steps;
  await fleet.run(1000, () => left-- === 0);
  const wasUnderWay = fleet.condition("MachinePool", "a", "Drained").status !== "True";
  await strike(fleet);
  await fleet.run(90_000);
  fleet.expectTidy();
  if (ends) {
    expect(world.names("Machine")).toEqual([]);
    expect(world.get("Volume", "data").status.pool).toBeDefined();
    return wasUnderWay;
  }
  const [{ host, running }] = fleet.executing("db");
  expect(world.ready("Machine", "db").status).toBe("True");
  expect(running.disks).toHaveLength(disks);
  if (!mayStay) expect(host).toBe("b");
  if (live && !kills) expect(running.bootId).toBe(bootId);
  return wasUnderWay;
}

test.each(Object.keys(FAULTS).flatMap((fault) => ["live", "cold"].map((way) => [way, fault])))(
  "a %s move leaves one copy with all its data, at whichever step %s",
  async (way, fault) => {
    let steps = 0;
    const atStep = (error) => Promise.reject(Object.assign(error, { message: `step ${steps}: ${error.message}` }));
    while (await interrupt(way === "live", steps, FAULTS[fault]).catch(atStep)) steps++;
    expect(steps).toBeGreaterThan(20);
  },
);
