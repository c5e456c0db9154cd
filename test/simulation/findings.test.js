// Bugs that the simulation has found, each cut down to its cause. A seed would stop reaching it as the code changes.
import { expect, test } from "vitest";
import { machine, machineClass, manifest } from "../support/manifests.js";
import { MemoryDatabase } from "../support/simulation.js";
import { Fleet, guest, OWN_DISK, poolOn } from "./fleet.js";

async function restartOn({ world }, contents) {
  world.database = Object.assign(new MemoryDatabase(), contents);
  await world.restart();
  await world.settle(5000);
}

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
  const pool = poolOn("a", { limits: { cpu: 1 } });
  await world.apply(pool, machine("old", { power: "Off" }));
  const [{ tags }] = fleet.copies("old");
  await restartOn(fleet);
  await world.apply(SMALL, pool, machine("new"));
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
