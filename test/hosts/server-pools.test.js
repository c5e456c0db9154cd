// A simulation of servers that share a store, as far as their QEMU pools go. The simulated driver stands in for QEMU.
import { expect, test } from "vitest";
import { settleSharedHome } from "../../src/reconcile/hosts/home-change.ts";
import { hostNameOfServer } from "../../src/reconcile/hosts/server-hosts.ts";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { SimulatedHost } from "../support/simulated-hosts.js";
import { MemoryDatabase, simulate } from "../support/simulation.js";

const fleet = [
  machineClass(),
  pool("local", { driver: "qemu" }),
  manifest("Image", "tiny", { disk: "tiny.qcow2" }),
  machine("web", { image: "tiny" }),
];

function serverIn(world) {
  const host = new SimulatedHost(world, "", { driverName: "qemu" });
  return Object.assign(host, { name: hostNameOfServer(host.claim.identity) });
}

/** A server with a new folder leads an empty database, on which so many servers have enlisted. */
async function leadEmpty(world, servers) {
  world.database = new MemoryDatabase();
  await world.restart();
  const leader = serverIn(world).start();
  world.store.write((draft) => settleSharedHome(draft, leader.name, []));
  world.plane.agents.tellOfServers(Array.from({ length: servers }, (_, index) => `https://${index}.invalid`));
  await world.settle();
  await world.apply(fleet);
  return leader;
}

test("the pool of a new fleet is the leader's at once", async () => {
  const world = await simulate();
  const leader = await leadEmpty(world, 1);
  expect([leader.onHost("vm").length, world.ready("Machine", "web").status]).toEqual([1, "True"]);
});

test.each([
  ["has them", async () => {}],
  [
    "remembers which one has",
    async (world, home) => {
      const witness = serverIn(world);
      Object.assign(witness.claim, { seen: 9, bindings: [["local", home.name]] });
      witness.start();
      await world.settle(600_000);
    },
  ],
])("a new server on an empty database makes no guest anew, if another that is up %s", async (_, meanwhile) => {
  const world = await simulate();
  const home = await leadEmpty(world, 1);
  const guests = structuredClone(home.onHost("vm"));
  home.kill();
  const leader = await leadEmpty(world, 2);
  await meanwhile(world, home);
  expect(world.get("Machine", "web").status.state).toBe("Pending");
  home.start();
  await world.settle(15_000);
  expect([home.onHost("vm"), leader.onHost("vm"), world.errors]).toEqual([guests, [], []]);
  expect(world.ready("Machine", "web").status).toBe("True");
});
