// One seeded run of random writes and faults, with the promises checked all the way.
import { expect } from "vitest";
import { specOf } from "../../src/resources/kind.ts";
import { MachinePool } from "../../src/resources/registry.ts";
import { machine, machineClass, network, pool, volume } from "../support/manifests.js";
import { API, seededRandom, simulate } from "../support/simulation.js";

const NAMES = ["a", "b", "c", "d", "e", "f", "g", "h"];

function checkSafety(world) {
  const running = world.onHost("vm").filter((vm) => vm.running);
  const names = world.onHost("vm").map(({ tags }) => tags.name);
  expect(new Set(names).size, "a machine never runs twice").toBe(names.length);
  for (const parts of [
    running.flatMap((vm) => vm.running.disks.map(({ id }) => id)),
    running.flatMap((vm) => vm.running.nics.map(({ ip }) => ip)),
  ]) {
    expect(new Set(parts).size, "a disk or address has one user").toBe(parts.length);
  }
  for (const each of world.all("MachinePool")) {
    const cpus = running
      .filter(({ tags }) => tags.pool === each.metadata.name)
      .reduce((sum, vm) => sum + vm.running.size.cpus, 0);
    expect(cpus, "limits never overshoot").toBeLessThanOrEqual(specOf(MachinePool, each).limits.cpu);
  }
}

function checkAtRest(world) {
  const machines = world.all("Machine");
  const placed = machines.filter(({ status }) => status.pool);
  expect(
    world
      .onHost("vm")
      .map(({ tags }) => tags.name)
      .sort(),
  ).toEqual(placed.map(({ metadata }) => metadata.name).sort());
  for (const { metadata, spec, status } of placed) {
    expect(status.state).toBe(spec.power === "Off" ? "Stopped" : "Running");
    expect(Boolean(world.vm(metadata.name).running)).toBe(spec.power !== "Off");
    expect(["Waiting", status.state]).toContain(world.ready("Machine", metadata.name).reason);
  }
  expect(machines.filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([]);
  for (const { metadata, status } of world.all("MachinePool")) {
    expect(status.resources.machines).toBe(placed.filter((each) => each.status.pool === metadata.name).length);
  }
  const children = [...world.all("Volume"), ...world.all("NetworkInterface")].filter(
    ({ metadata }) => metadata.owner.type === "parent",
  );
  const slots = machines.flatMap(({ spec }) =>
    [...spec.volumes, ...spec.networkInterfaces].filter((slot) => slot.ephemeral),
  );
  expect(children.length).toBe(slots.length);
  expect(world.onHost("disk").length).toBe(world.all("Volume").filter(({ status }) => status.pool).length);
}

/** Resolves to every batch that reached the database. */
export async function churn(seed, steps) {
  const dice = seededRandom(seed + 1);
  const chance = (odds) => dice.fraction() < odds;
  const pick = (items) => items[Math.floor(dice.fraction() * items.length)];
  const world = await simulate({ seed });
  await world.apply(
    machineClass("small", { cpu: 1 }),
    machineClass("large", { cpu: 3 }),
    network("lan", { cidr: "10.1.0.0/29" }),
    volume("shared"),
    ["p", "q"].map((name) => pool(name, { limits: { cpu: 5 } })),
  );
  const randomMachine = () =>
    machine(pick(NAMES), {
      class: pick(["small", "small", "large"]),
      power: pick(["On", "On", "Off"]),
      disposable: chance(0.5),
      volumes: [
        { name: "own", ephemeral: { size: "1Gi" } },
        { name: "shared", volume: "shared" },
      ].filter(() => chance(0.4)),
      networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan" } }].filter(() => chance(0.7)),
    });
  const refused = (error) => expect(["Conflict", "NotFound", "ServiceUnavailable"]).toContain(error.reason);
  for (let step = 0; step < steps; step++) {
    if (chance(0.6)) world.writer.apply([randomMachine()], API).catch(refused);
    if (chance(0.2)) world.writer.delete(world.ref("Machine", pick(NAMES)), {}, API).catch(refused);
    if (chance(0.1)) for (const vm of world.onHost("vm").slice(0, 1)) world.driver.crash(vm.tags.id);
    if (chance(0.03)) world.database.fault = pick(["before", "after"]);
    for (let tasks = pick([1, 2, 5, 20]); tasks > 0; tasks--) {
      await world.clock.advance(500, 1);
      checkSafety(world);
    }
    if (chance(0.08)) {
      world.database.fault = undefined;
      await world.restart();
    }
  }
  world.database.fault = undefined;
  await world.settle(200_000);
  checkSafety(world);
  checkAtRest(world);
  const { history } = world.database;
  const batches = history.length;
  await world.restart();
  await world.settle(200_000);
  expect(history.slice(batches), "a fleet at rest writes nothing, even across a restart").toEqual([]);
  return history;
}
