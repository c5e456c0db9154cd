// A new machine that one pool cannot make goes to another.
import { afterEach, expect, test } from "vitest";
import { attachments, manifest, network, pool, volume } from "../support/manifests.js";
import { basics, cloudPool, cloudWorld, server } from "./world.js";

const SPEC = { ...attachments, networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan", publicIp: true } }] };

let world;
afterEach(() => expect(world.errors).toEqual([]));

async function ready(...manifests) {
  world = await cloudWorld();
  await world.apply(basics(), ...manifests);
  await world.untilReady();
}

const poolOf = (name = "web-1") => world.get("Machine", name).status.pool;
const why = () => world.ready("Machine", "web-1").message;
const failInAz1 = (failure) => (cloud) => {
  cloud.failures.server = ({ availability_zone }) => (availability_zone === "az1" ? failure : undefined);
};

test.each([
  [
    "a flavor listed as sold out",
    "sold out in zone az1",
    (cloud) => Object.assign(cloud.flavors[2].os_extra_specs, { "cond:operation:status": "sellout" }),
  ],
  ["a refused request", "Ecs.0319", failInAz1({ code: "Ecs.0319", stage: "request" })],
  ["a failed job", "Ecs.0319", failInAz1({ code: "Ecs.0319" })],
  ["a failed job that leaves a server", "Ecs.0001", failInAz1({ code: "Ecs.0001", leavesError: true })],
  ["the quota of servers", "Ecs.0001", ({ quotas }) => Object.assign(quotas, { server: 0 })],
  ["the quota of disks", "Ecs.0021", ({ quotas }) => Object.assign(quotas, { volume: 0 })],
  ["the quota of addresses", "VPC.0521", ({ quotas }) => Object.assign(quotas, { eip: 1 })],
  [
    "a disk type that is sold out",
    "Ecs.0044",
    ({ failures }) => Object.assign(failures, { volume: () => ({ code: "Ecs.0044", leavesError: true }) }),
  ],
])("after %s, a machine goes to another pool, says so, and leaves nothing", async (_, cause, spoil) => {
  await ready(pool("rack", { priority: -1 }));
  spoil(world.cloud);
  await world.apply(server("web-1", SPEC));
  await world.until(() => poolOf() === "rack");
  expect([world.held("server"), world.held("volume")]).toEqual([[], []]);
  expect(world.events("PoolRefused")).toMatchObject([{ message: expect.stringContaining(cause) }]);
  await world.settle(400_000);
  expect([world.held("eip").length, world.held("port").length, world.all("Refusal")]).toEqual([1, 1, []]);
  expect(world.get("Machine", "web-1").status.state).toBe("Running");
});

test("with a crash after each call in turn, a machine that changes zones never has two servers", async () => {
  for (let crashAt = 1, crashed = true; crashed; crashAt++) {
    world = await cloudWorld({ cloud: { stepMs: 200, buildSteps: 3, listLagMs: 450 } });
    await world.apply(basics({ natGateway: false }), cloudPool("second", { zone: "az2", priority: -1 }));
    await world.untilReady();
    failInAz1({ code: "Ecs.0319", leavesError: true })(world.cloud);
    let [calls, mostServers] = [0, 0];
    world.cloud.onCall = () => {
      mostServers = Math.max(mostServers, world.cloud.all("server").length);
      if (++calls === crashAt) world.environment.clock.kill();
    };
    await world.apply(server("web-1", { volumes: attachments.volumes }));
    await world.untilReady();
    crashed = calls >= crashAt;
    const zones = world.held("volume").map(({ availability_zone }) => availability_zone);
    expect([poolOf(), mostServers, zones], `after a crash at call ${crashAt}`).toEqual(["second", 1, ["az2", "az2"]]);
  }
});

test("a volume that failed to be made is cleared after a crash, and one that went bad later is kept", async () => {
  await ready(pool("rack", { priority: -1 }));
  world.cloud.failures.volume = () => ({ code: "Ecs.0044", leavesError: true });
  await world.apply(server("web-1", attachments));
  await world.restart();
  await world.until(() => poolOf() === "rack");
  expect(world.held("volume")).toEqual([]);

  world.cloud.failures = {};
  await world.apply(volume(), server("old", { volumes: [{ name: "data", volume: "data" }] }));
  await world.untilReady();
  await world.delete("Machine", "old");
  await world.until(() => !world.get("Machine", "old"));
  const disk = Object.assign(world.cloud.all("volume")[0], { status: "error" });
  await world.settle(70_000);
  await world.apply(server("new", { volumes: [{ name: "data", volume: "data" }] }));
  await world.settle(300_000);
  expect([world.ready("Machine", "new").message, world.cloud.all("volume")]).toEqual([
    expect.stringContaining("state error"),
    [disk],
  ]);
});

test("a machine that every pool refuses waits, with the cloud's code and request id, and is tried again", async () => {
  await ready();
  world.cloud.quotas.server = 0;
  await world.apply(server());
  await world.settle(60_000);
  const { requestId } = world.cloud.calls.find(({ code }) => code === "Ecs.0001");
  expect(why()).toMatch(new RegExp(`^0 of 1 pools fit: 1 that refused it .*Ecs.0001 .*request id ${requestId}`));
  world.cloud.quotas.server = 1;
  await world.untilReady();
  expect(world.cloud.calls.filter(({ route }) => route === "POST /v1.1/{p}/cloudservers")).toHaveLength(2);
});

test("a refusal never removes a disk that another machine has used", async () => {
  const holding = { volumes: [{ name: "data", volume: "data" }] };
  await ready(volume(), server("old", holding));
  await world.delete("Machine", "old");
  await world.until(() => !world.get("Machine", "old"));
  const disks = world.held("volume");
  world.cloud.quotas.server = 0;
  await world.apply(pool("rack"), server("web-1", holding));
  await world.settle(120_000);
  expect([world.held("volume"), disks.length, poolOf()]).toEqual([disks, 1, undefined]);
});

test("any other failure stays on its pool, and is tried again with a new token", async () => {
  await ready(pool("rack", { priority: -1 }));
  failInAz1({ code: "Ecs.0010", leavesError: true })(world.cloud);
  await world.apply(server());
  await world.until(() => /Ecs.0010 .*request id/.test(why()));
  world.cloud.failures = {};
  await world.restart();
  await world.untilReady();
  expect([poolOf(), world.held("server").length]).toEqual(["cloud", 1]);
});

test("what a cluster can never give is said, and an edit ends the wait at once", async () => {
  await ready(network("far", { cidr: "192.168.0.0/24" }), manifest("Image", "typo", { huawei: { name: "Debain" } }));
  await world.apply(
    server("web-1", { image: "typo", networkInterfaces: [{ name: "eth0", ephemeral: { network: "far" } }] }),
  );
  await world.settle(5000);
  expect(why()).toContain('the cloud has no image "Debain"');
  await world.apply(manifest("Image", "typo", { huawei: { id: world.cloud.images[1].id } }));
  await world.settle(5000);
  expect(why()).toContain("Network far (192.168.0.0/24) lies outside Cluster prod (10.1.0.0/16)");
});
