// Each plan is then pushed, and must come true.
import { expect, test } from "vitest";
import { writeFiles } from "../support/git.js";
import { attachments, machine, machineClass, manifest, network, pool } from "../support/manifests.js";
import { startFleet } from "../support/plans.js";
import { until } from "../support/server.js";

const basics = [machineClass(), network()];

async function planThenPush(before, after) {
  const fleet = await startFleet({ "fleet.yaml": [...basics, ...before] });
  writeFiles(fleet.work, { "fleet.yaml": [...basics, ...after] });
  const plan = await fleet.plan();
  fleet.push();
  const { status } = await fleet.server.client.sync("default");
  expect(plan.held).toEqual(status.hold?.reasons ?? []);
  const pools = async () =>
    Object.fromEntries((await fleet.machines()).map((each) => [each.metadata.name, each.status.pool]));
  const comesTo = (expected) => until(async () => expect(await pools()).toEqual(expected) ?? true);
  return { plan, comesTo, pools };
}

test("room that a destroyed machine frees goes to a new one, and what does not fit says why", async () => {
  const full = pool("rack-1", { limits: { machines: 2 } });
  const { plan, comesTo } = await planThenPush(
    [full, machine("kept"), machine("old", attachments)],
    [full, machine("kept"), machine("new-1"), machine("new-2")],
  );
  expect(plan.causes).toEqual([
    "destroy old",
    "place new-1 rack-1",
    "trash old-scratch",
    expect.stringMatching(/^wait new-2 .*machines/),
  ]);
  await comesTo({ kept: "rack-1", "new-1": "rack-1", "new-2": undefined });
});

test("a machine that outgrows its pool, or would lack its class, says so", async () => {
  const shared = [pool("rack-1", { limits: { cpu: 4 } }), machineClass("huge", { cpu: 8 })];
  const { plan } = await planThenPush(
    [...shared, machine("a"), machine("b")],
    [...shared, machine("a", { class: "huge" }), machine("b", { class: "absent" })],
  );
  expect(plan.causes).toEqual([
    expect.stringMatching(/^restart a not yet, since pool rack-1 is out of cpu/),
    "wait b MachineClass absent does not exist",
  ]);
});

test("a replaced machine gets the room of its predecessor", async () => {
  const shared = [pool("rack-1", { limits: { machines: 1 } }), manifest("Image", "next", { disk: "next.qcow2" })];
  const spec = { ...attachments, disposable: true };
  const { plan, comesTo } = await planThenPush(
    [...shared, machine("web-1", spec)],
    [...shared, machine("web-1", { ...spec, image: "next" })],
  );
  expect(plan.causes).toEqual(["erase web-1-scratch", "replace web-1 on pool rack-1"]);
  await comesTo({ "web-1": "rack-1" });
});

test("a taint moves machines, and the room that they leave is used", async () => {
  const [taints, limits] = [[{ key: "repair", effect: "NoExecute" }], { machines: 1 }];
  const tolerant = machine("probe", { pool: "rack-1", tolerations: [{ key: "repair", operator: "Exists" }] });
  const { plan, comesTo } = await planThenPush(
    [pool("rack-1", { limits }), machine("web-1", attachments)],
    [pool("rack-1", { limits, taints }), pool("rack-2"), machine("web-1", attachments), tolerant],
  );
  expect(plan.causes).toEqual([expect.stringMatching(/^move web-1 to pool rack-2/), "place probe rack-1"]);
  await comesTo({ "web-1": "rack-2", probe: "rack-1" });
});

const set = (replicas, spec) =>
  manifest("MachineSet", "worker", { replicas, template: { spec: { class: "small", ...spec } } });
const countOf = ({ effects }, what) => effects.filter(({ effect }) => effect === what).length;

test("a set's whole roll is shown with the pool of each new member, and is not held", async () => {
  const rack = pool("rack-1", { limits: { machines: 4 } });
  const { plan, pools } = await planThenPush([rack, set(4, { userData: "one" })], [rack, set(4, { userData: "two" })]);
  expect([countOf(plan, "replace"), countOf(plan, "place"), plan.effects.length, plan.held]).toEqual([4, 4, 8, []]);
  const replaced = plan.effects.filter(({ rolling }) => rolling).map(({ name }) => name);
  await until(async () => Object.keys(await pools()).every((name) => !replaced.includes(name)));
});

test("scaling a set down destroys members, and is held", async () => {
  const { plan } = await planThenPush([pool(), set(4)], [pool(), set(1)]);
  expect([countOf(plan, "destroy"), plan.held]).toEqual([3, [expect.stringContaining("3 machines")]]);
});

test("a planned roll takes readiness checks to pass", async () => {
  const readiness = { tcp: { port: 22 } };
  const { plan } = await planThenPush([pool(), set(4)], [pool(), set(4, { readiness, userData: "two" })]);
  expect(countOf(plan, "place")).toBe(4);
});
