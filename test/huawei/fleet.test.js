import { expect, test } from "vitest";
import { attachments } from "../support/manifests.js";
import { BALANCER, basics, cloudWorld, server } from "./world.js";

const FLEET = 200;
const THROTTLED = 429;

test.each([
  [
    "bare machines, at 200 calls in 5 minutes for all routes together",
    {},
    { calls: 200, perMs: 300_000, shared: true },
  ],
  [
    "machines with a volume and an interface, at 100 calls in 5 minutes for each route",
    attachments,
    { calls: 100, perMs: 300_000 },
  ],
])("200 %s, come up behind a load balancer with at most 5 calls each", async (_, spec, limit) => {
  const world = await cloudWorld({ cloud: { limit } });
  const { calls } = world.cloud;
  await world.apply(
    basics({ loadBalancer: BALANCER }),
    Array.from({ length: FLEET }, (_, index) => server(`web-${index}`, spec)),
  );
  await world.until(() => world.get("Cluster", "prod").status.members === FLEET);
  await world.untilReady();

  expect([world.held("server").length, world.held("member").length]).toEqual([FLEET, FLEET]);
  expect(calls.some(({ status }) => status === THROTTLED)).toBe(true);
  // Every request counts: the cluster's own, each list, and each that was turned away.
  expect(calls.length).toBeLessThanOrEqual(5 * FLEET);
  expect(world.events("Failed")).toEqual([]);

  await world.settle(6 * 60_000);
  calls.length = 0;
  await world.settle(5 * 60_000);
  expect(calls.filter(({ route, status }) => !route.startsWith("GET") || status !== 200)).toEqual([]);
  expect(calls.length).toBeLessThan(120);
});
