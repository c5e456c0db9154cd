import { beforeEach, expect, test } from "vitest";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { simulate } from "../support/simulation.js";

const readiness = { tcp: { port: 22 } };
let world;
let failing;

beforeEach(async () => {
  failing = false;
  world = await simulate();
  await world.apply(machineClass(), pool());
});

async function declareChecked() {
  world.prepareDriver = (driver) => Object.assign(driver, { isUnready: () => failing });
  await world.restart();
  await world.apply(machine("web", { readiness }));
}
const reason = () => world.ready("Machine", "web").reason;

test("a machine runs but is not Ready until its check passes, and again after each boot", async () => {
  failing = true;
  await declareChecked();
  expect([world.get("Machine", "web").status.state, reason()]).toEqual(["Running", "NotReady"]);
  failing = false;
  await world.settle(2000);
  expect(reason()).toBe("Running");
  failing = true;
  world.driver.crash(world.vm("web").tags.id);
  await world.settle();
  expect(world.ready("Machine", "web").message).toBe("its readiness check fails: the simulated guest is set to fail");
  await world.apply(machine("web", { readiness, power: "Off" }));
  expect(world.ready("Machine", "web").status).toBe("True");
});

test("a ready machine is forgiven two failures in a row, and the third is an event", async () => {
  await declareChecked();
  failing = true;
  await world.settle(25_000);
  expect(reason()).toBe("Running");
  await world.settle(10_000);
  expect(reason()).toBe("NotReady");
  expect(world.all("Event").filter((event) => event.reason === "NotReady")).toMatchObject([{ type: "Warning" }]);
});

test.each([true, false])(
  "an outcome that stays the same is never written, even across a restart (%s)",
  async (fails) => {
    failing = fails;
    await declareChecked();
    const { revision } = world.database;
    await world.settle(120_000);
    await world.restart();
    await world.settle(120_000);
    expect(world.database.revision).toBe(revision);
  },
);

test("a rollout stops at new members that fail their check", async () => {
  const set = (path) =>
    manifest("MachineSet", "web", {
      replicas: 3,
      template: { spec: { class: "small", userData: path, readiness: { http: { port: 80, path } } } },
    });
  await world.apply(set("/"));
  const old = world.names("Machine");
  await world.apply(set("/simulated/unready"));
  await world.settle(60_000);
  expect(world.names("Machine")).toEqual(expect.arrayContaining(old));
  expect(world.names("Machine").length).toBeGreaterThan(3);
  expect(world.ready("MachineSet", "web").status).toBe("False");
});
