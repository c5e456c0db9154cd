import { afterEach, beforeEach, expect, test } from "vitest";
import { driftIn, resumeIn, setMode, suspendIn, tamper } from "../support/drift.js";
import { attachments, machine, machineClass, network, pool } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { MemoryDatabase, simulate } from "../support/simulation.js";

const base = [machineClass(), machineClass("large", { cpu: 4 }), network(), pool()];
const running = (fields) => (vm) => ({ running: { ...vm.running, ...fields } });
const TAMPERINGS = {
  killed: [() => ({ running: undefined }), "power", "Dead"],
  "powered off": [() => ({ running: undefined, ending: { how: "poweredOff", by: "the guest" } }), "power", "Off"],
  frozen: [running({ halted: "Frozen" }), "power", "Frozen"],
  "without its disk": [running({ disks: [] }), "volumes.scratch", "unplugged"],
  "without its interface": [running({ nics: [] }), "networkInterfaces.eth0", "unplugged"],
};
const CASES = Object.keys(TAMPERINGS);

let world;
const found = (how) => tamper(world, "web-1", TAMPERINGS[how][0]);
const fieldsOf = (how) => [{ path: TAMPERINGS[how][1], actual: TAMPERINGS[how][2] }];

function isWhole() {
  const { disks, nics, halted } = world.vm("web-1").running ?? {};
  return disks?.length === 1 && nics.length === 1 && !halted;
}

beforeEach(async () => {
  world = await simulate();
  await world.commit([...base, machine("web-1", attachments)]);
});
afterEach(() => expect(world.errors).toEqual([]));

test.each(CASES)("a guest found %s is healed, and the episode recorded", async (how) => {
  await found(how);
  expect([isWhole(), world.ready("Machine", "web-1").status]).toEqual([true, "True"]);
  expect(world.all("Drift")).toMatchObject([{ level: "reality", state: "Healed", fields: fieldsOf(how) }]);
});

test.each(CASES)("a suspended guest found %s is left so across a restart, until it is resumed", async (how) => {
  await suspendIn(world, "Source", "git");
  await found(how);
  await world.restart();
  await world.settle(130_000);
  expect([isWhole(), world.ready("Machine", "web-1").reason]).toEqual([false, "Drifted"]);
  expect(driftIn(world)).toMatchObject([{ state: "Suspended", fields: fieldsOf(how) }]);
  await resumeIn(world, "Source", "git");
  expect([isWhole(), driftIn(world)]).toEqual([true, []]);
});

test.each(CASES)("a source that only reports leaves a guest %s, unless it died", async (how) => {
  await setMode(world, "Report");
  await found(how);
  // A real driver forgets how a guest ended when its agent restarts.
  world.vm("web-1").ending = undefined;
  await world.restart();
  expect(isWhole()).toBe(how === "killed");
  expect(driftIn(world)).toMatchObject(how === "killed" ? [] : [{ state: "Reported", fields: fieldsOf(how) }]);
});

test("a commit that changes a reported machine is carried out in full", async () => {
  await setMode(world, "Report");
  await found("frozen");
  await world.commit([...base, machine("web-1", { ...attachments, class: "large" })]);
  expect([isWhole(), world.vm("web-1").running.size.cpus, driftIn(world)]).toEqual([true, 4, []]);
});

test("a guest that died while the server was down is drift too", async () => {
  world.environment.clock.kill();
  world.driver.crash(world.vm("web-1").tags.id);
  await world.start();
  expect(world.all("Drift")).toMatchObject([{ state: "Healed", fields: fieldsOf("killed") }]);
});

test("a lost disk is reported until the machine is deleted", async () => {
  world.journal.set(world.onHost("disk")[0].tags.id, undefined);
  await world.settle(61_000);
  expect(driftIn(world)).toMatchObject([
    { state: "Blocked", fields: [{ path: "volumes.scratch", actual: "missing" }] },
  ]);
  await world.commit(base);
  await world.settle(61_000);
  expect(world.all("Drift")).toEqual([]);
});

test("a fight over a device backs off, and the back-off resets", async () => {
  for (let round = 0; round < 6; round++) await found("without its interface");
  expect([isWhole(), driftIn(world)[0].state]).toEqual([false, "BackingOff"]);
  await world.settle(62_000);
  await found("without its interface");
  expect(isWhole()).toBe(true);
});

test("a guest that the store does not know is listed until it is taken over", async () => {
  world.database = new MemoryDatabase(world.clock);
  await world.restart();
  expect(driftIn(world)).toMatchObject([{ object: { name: "web-1" }, summary: expect.stringContaining("stray") }]);
  await world.apply(...base, machine("web-1", attachments));
  expect(world.all("Drift")).toEqual([]);
});

test("a guest that is put on the host by hand is listed within a minute, until it is removed by hand", async () => {
  const tags = { ...world.vm("web-1").tags, id: "foreign", name: "ghost" };
  world.journal.set(tags.id, { vm: { tags, nics: [] } });
  await world.settle(61_000);
  expect(driftIn(world)).toMatchObject([{ object: { name: "ghost" }, state: "Reported" }]);
  world.journal.set(tags.id, undefined);
  await world.settle(61_000);
  expect([...world.all("Drift"), ...world.all("Stray")]).toEqual([]);
});

test("a resize, a stop, a hot-plug and a move are no drift", async () => {
  const far = await addHost(world, "far");
  for (const spec of [{ class: "large" }, { power: "Off" }, {}, { volumes: [] }])
    await world.commit([...base, machine("web-1", { ...attachments, ...spec })]);
  const pools = [pool("rack-1", { taints: [{ key: "out", effect: "NoExecute" }] }), pool("rack-2", { host: "far" })];
  await world.commit([...base.slice(0, -1), ...pools, machine("web-1", { ...attachments, volumes: [] })]);
  await world.settle(5000);
  expect([far.vm("web-1").running !== undefined, world.all("Drift")]).toEqual([true, []]);
  far.driver.crash(far.vm("web-1").tags.id);
  await world.settle();
  expect(world.all("Drift")).toMatchObject([{ state: "Healed" }]);
});
