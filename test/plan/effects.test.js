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
  return { plan, comesTo };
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
