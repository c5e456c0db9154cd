import { afterEach, expect, test } from "vitest";
import { readManifest } from "../../src/resources/manifest.ts";
import { attachments, machine, pool, volume } from "../support/manifests.js";
import { API } from "../support/simulation.js";
import { ACCOUNT } from "./fake/cloud.js";
import { cloudWithNamesake, everything } from "./others.js";
import { BALANCER, basics, cloudPool, cloudWorld, cluster, keys, lan, server } from "./world.js";

let world;
afterEach(() => expect(world?.errors ?? []).toEqual([]));

async function built(manifests, settings) {
  world = await cloudWorld(settings);
  await world.apply(manifests);
  await world.untilReady();
}

const status = () => world.get("Cluster", "prod").status;
const why = () => world.ready("Cluster", "prod").message;
const opened = () =>
  world
    .held("rule")
    .flatMap((rule) => (rule.remote_ip_prefix ? `${rule.remote_ip_prefix} ${rule.protocol} ${rule.multiport}` : []));
const members = () => world.held("member").map(({ address, protocol_port }) => `${address}:${protocol_port}`);
const addressOf = (name) => world.get("Machine", name).status.networkInterfaces[0].ip;

test("a plain cluster has a VPC, a subnet, a group and a way out, and nothing is open", async () => {
  await built([keys(), cluster()], { cloud: { pageSize: 1 } });
  const { vpc, subnet, eip, snat, ...rest } = world.cloud.inventory();
  expect(status()).toMatchObject({ vpc: vpc[0].id, subnet: "10.1.240.0/20", natAddress: eip[0].public_ip_address });
  expect(snat).toMatchObject([{ network_id: subnet[0].id, floating_ip_id: eip[0].id }]);
  expect(Object.keys(rest)).toEqual(["group", "rule", "port", "gateway"]);
  expect(opened()).toEqual([]);
  await world.deleteAll();
  expect(world.cloud.inventory()).toEqual({});
});

test("rules, the gateway and the load balancer follow the spec, and leave nothing behind", async () => {
  const ingress = [{ from: "0.0.0.0/0", port: 80, endPort: 81, network: "lan" }];
  await built([...basics({ ingress, loadBalancer: BALANCER }), server("web-1", attachments)]);
  expect(opened().sort()).toEqual(["0.0.0.0/0 tcp 80-81", "10.1.240.0/20 tcp 8443", "10.1.240.0/20 tcp 8443"]);
  expect(status().endpoint).toBe(`${world.held("balancer")[0].vip_address}:443`);
  expect([world.held("eip").length, world.held("snat").length]).toEqual([1, 1]);

  await world.apply(
    cluster({ loadBalancer: { ...BALANCER, public: true, ports: [{ port: 80 }] } }),
    lan({ egress: true }),
  );
  await world.untilReady();
  expect(status().endpoint).toBe(`${world.held("eip")[1].public_ip_address}:80`);
  expect([world.held("balancer").length, world.held("snat").length, members()]).toEqual([1, 2, ["10.1.0.2:80"]]);

  await world.apply(cluster({ natGateway: false }));
  await world.untilReady();
  expect(Object.keys(world.cloud.inventory())).toEqual(["vpc", "subnet", "group", "rule", "port", "server", "volume"]);
  expect([opened(), status().endpoint, status().natAddress, world.events("Drift")]).toEqual([
    [],
    undefined,
    undefined,
    [],
  ]);
});

test("members follow the selector, within its namespace and the cluster", async () => {
  const elsewhere = machine("web-9", { image: "debian", pool: "cloud" }, { namespace: "team", labels: { app: "web" } });
  await built([...basics({ loadBalancer: BALANCER }), server("web-1"), server("db", attachments, { app: "db" })]);
  await world.apply(elsewhere, pool("rack"), server("web-2", { pool: "rack" }));
  await world.settle(60_000);
  expect([members(), world.held("server").length]).toEqual([[`${addressOf("web-1")}:8443`], 3]);
  await world.apply(server("db", attachments));
  await world.delete("Machine", "web-1");
  await world.settle(10_000);
  expect([members(), status().members, world.events("Drift")]).toEqual([[`${addressOf("db")}:8443`], 1, []]);
});

test("a VPC that the user supplies is used, and is left as it was", async () => {
  world = await cloudWorld();
  const { vpc } = world.cloud.act("POST /v1/{p}/vpcs", { vpc: { name: "mine", cidr: "10.1.0.0/16" } });
  await world.settle(5000);
  world.cloud.act("POST /v1/{p}/subnets", {
    subnet: { name: "mine", vpc_id: vpc.id, cidr: "10.1.9.0/24", gateway_ip: "10.1.9.1" },
  });
  await world.settle(5000);
  const before = world.cloud.inventory();
  await world.apply(everything({ huawei: { vpc: vpc.id } }));
  await world.untilReady();
  expect([status().vpc, world.held("vpc").length]).toEqual([vpc.id, 1]);
  await world.deleteAll();
  expect(world.cloud.inventory()).toEqual(before);
});

test("a cluster stays while a pool uses it, and a pool while a machine or a disk does", async () => {
  await built([...basics(), volume(), server("web-1", { volumes: [{ name: "data", volume: "data" }] })]);
  const before = world.cloud.inventory();
  for (const [kind, name] of [
    ["Cluster", "prod"],
    ["MachinePool", "cloud"],
    ["Secret", "keys"],
  ])
    await world.delete(kind, name);
  await world.settle(300_000);
  expect([why(), world.cloud.inventory()]).toEqual(["in use by MachinePool cloud", before]);
  await world.delete("Machine", "web-1");
  await world.settle(300_000);
  expect(world.ready("MachinePool", "cloud").message).toBe("in use by Volume data");
  await world.delete("Volume", "data");
  await world.until(() => !world.get("Secret", "keys"));
  expect(world.cloud.inventory()).toEqual({});
});

test("a commit that would tear a cluster down, or lose a disk that is not disposable, is held", async () => {
  world = await cloudWorld();
  const [kept, spare] = [server("kept", attachments), server("spare", { ...attachments, disposable: true })];
  const second = cluster({}, "second");
  await world.commit([...basics(), second, kept, spare]);
  await world.untilReady();
  const reasonsFor = async (...manifests) => (await world.commit([...basics(), ...manifests])).hold?.reasons;
  expect(await reasonsFor(kept, spare)).toEqual(["it would tear down Cluster second"]);
  expect(await reasonsFor(second, spare)).toEqual([
    expect.stringMatching(/disk of Machine kept and of 1 more for good/),
  ]);
  expect(await reasonsFor(second, spare, server("kept", { ...attachments, volumes: [] }))).toEqual([
    "it would lose the disk of Volume kept-scratch for good, since a cloud has no trash",
  ]);
  expect(await reasonsFor(second, kept)).toBeUndefined();
});

test("only an admin or a trusted source writes a Cluster", async () => {
  world = await cloudWorld();
  await expect(world.run(world.writer.apply([cluster()], { ...API, trusted: false }))).rejects.toThrow("only an admin");
});

test("a wrong key shows with the cloud's code and request id, a right one heals it, and neither is kept in clear", async () => {
  world = await cloudWorld();
  await world.apply(cluster(), cloudPool());
  expect(why()).toBe("Secret keys does not exist");
  await world.apply(keys({ secretKey: "wrong-secret-key" }));
  expect(why()).toMatch(new RegExp(`APIGW.0301 .* \\(request id ${world.cloud.calls[0].requestId}\\)`));
  expect(world.ready("MachinePool", "cloud").message).toContain("APIGW.0301");
  await world.apply(keys({ secretKey: `${ACCOUNT.secretKey}\r\n` }));
  await world.untilReady();
  expect(JSON.stringify(world.database.history)).not.toMatch(new RegExp(`${ACCOUNT.accessKey}|secret-key`));
});

test("a cluster that is throttled says so, and one that never reached the cloud goes at once and calls no more", async () => {
  world = await cloudWorld();
  world.cloud.fault = () => "throttled";
  await world.apply(keys(), cluster());
  expect(world.ready("Cluster", "prod")).toMatchObject({
    reason: "Throttled",
    message: expect.stringContaining("APIGW.0308"),
  });
  await world.delete("Cluster", "prod");
  await world.settle(600_000);
  expect([world.get("Cluster", "prod"), world.cloud.calls.length]).toEqual([undefined, 1]);
});

test("a cluster of the same name that the store does not know is neither doubled nor taken over unasked", async () => {
  const cloud = await cloudWithNamesake();
  const theirs = cloud.inventory();
  world = await cloudWorld({ cloud });
  await world.apply(everything());
  await world.settle(120_000);
  expect(why()).toContain('to take it over, set spec.identity to "theirs"');
  await world.deleteAll();
  expect(cloud.inventory()).toEqual(theirs);
});

test("an empty store with the same manifests and keys takes everything over unasked, also what lists have yet to show", async () => {
  const cloud = await cloudWithNamesake({}, {});
  world = await cloudWorld({ cloud });
  cloud.all("server")[0]._since = world.clock.time + 5000;
  cloud.calls.length = 0;
  await world.apply(everything());
  await world.untilReady();
  await world.settle(180_000);
  expect(cloud.calls.filter(({ route }) => !route.startsWith("GET"))).toEqual([]);
  expect([world.events("TakenOver").length, status().members, world.all("Stray")]).toEqual([2, 1, []]);
  await world.deleteAll();
  expect(cloud.inventory()).toEqual({});
});

test("a namesake with another range or access key is not taken over", async () => {
  await built([keys(), cluster()]);
  const { cloud } = world;
  await world.settle(10_000);
  world.environment.clock.kill();
  cloud.accessKeys.push("COLLEAGUE");
  for (const manifests of [
    [keys({ accessKey: "COLLEAGUE" }), cluster()],
    [keys(), cluster({ cidr: "10.2.0.0/16" })],
  ]) {
    await built([], { cloud });
    await world.apply(manifests);
    expect(why()).toContain("to take it over, set spec.identity");
  }
});

test("no guest is given a Cluster's keys as user data", async () => {
  await built(basics());
  await world.apply(server("thief", { userDataFrom: { secret: "keys", key: "secretKey" } }));
  await world.settle(60_000);
  expect([world.ready("Machine", "thief").message, world.held("server")]).toEqual([
    "Secret keys has the keys of a Cluster, which no guest is given",
    [],
  ]);
});

test("an address or subnet that ends up in error is replaced", async () => {
  world = await cloudWorld();
  const doomed = new Set(["eip", "subnet"]);
  world.cloud.onCall = () => {
    for (const sort of doomed)
      for (const item of world.cloud.all(sort))
        if (/DOWN|ACTIVE/.test(item.status) && doomed.delete(sort)) item.status = "ERROR";
  };
  await world.apply(keys(), cluster());
  await world.untilReady();
  expect([...doomed, ...world.held("eip"), ...world.held("subnet")]).toMatchObject([
    { status: "ACTIVE" },
    { status: "ACTIVE" },
  ]);
  expect(world.cloud.calls.filter(({ route }) => route.startsWith("DELETE"))).toHaveLength(2);
});

test("with its identity, an empty store takes over the cluster and its machines, and changes nothing", async () => {
  const cloud = await cloudWithNamesake();
  world = await cloudWorld({ cloud, restored: true });
  await world.apply(everything(), pool("rack", { priority: 1 }));
  await world.settle(120_000);
  expect([world.ready("Machine", "web-1").message, world.onHost("vm")]).toEqual([
    expect.stringContaining("each Cluster"),
    [],
  ]);
  cloud.calls.length = 0;
  await world.apply(everything({ identity: "theirs" }));
  await world.untilReady();
  await world.settle(180_000);
  expect(cloud.calls.filter(({ route }) => !route.startsWith("GET"))).toEqual([]);
  expect([world.events("TakenOver").length, status().members, world.all("Stray")]).toEqual([2, 1, []]);
  await world.deleteAll();
  expect(cloud.inventory()).toEqual({});
});

test("a server that the store does not know keeps its membership, and stops a teardown", async () => {
  const cloud = await cloudWithNamesake();
  const theirs = cloud.inventory();
  world = await cloudWorld({ cloud });
  await world.apply(everything({ identity: "theirs" }).filter(({ kind }) => kind === "Cluster" || kind === "Secret"));
  await world.untilReady();
  await world.delete("Cluster", "prod");
  await world.settle(120_000);
  expect(why()).toContain("it still has the server web-1");
  expect(cloud.inventory()).toEqual(theirs);
});

test.each([1, 2, 3])(
  "with lost, garbled and failed replies all along, it converges and leaves nothing (seed %i)",
  async (seed) => {
    world = await cloudWorld({ seed, cloud: { pageSize: 3, listLagMs: 10_000 } });
    const faults = ["lost", "lost", "garbled", "broken", "throttled", "busy"];
    world.cloud.fault = ({ route }) =>
      faults[Math.floor(world.random.fraction() * (route.startsWith("GET") ? 60 : 12))];
    await world.apply(everything());
    await world.untilReady();
    const { server, eip, balancer, group, volume } = world.cloud.inventory();
    expect([server, eip, balancer, group, volume].map(({ length }) => length)).toEqual([1, 3, 1, 2, 2]);
    await world.deleteAll();
    expect(world.cloud.inventory()).toEqual({});
  },
);

test("a twin that the lists hid for longer than expected is removed", async () => {
  world = await cloudWorld({ cloud: { listLagMs: 40_000 } });
  const lose = new Set(["POST /v1/{p}/publicips", "POST /v3/{p}/vpc/security-groups"]);
  world.cloud.fault = ({ route }) => lose.delete(route) && "lost";
  await world.apply(keys(), cluster());
  await world.until(() => world.held("eip").length === 2);
  await world.settle(300_000);
  expect([world.held("eip").length, world.held("group").length, why()]).toEqual([1, 1, ""]);
});

test.each([
  [{ cidr: "8.8.0.0/16" }, "cidr"],
  [{ subnet: "10.2.0.0/24" }, "subnet"],
  [{ ingress: [{ port: 22 }] }, "from"],
  [{ ingress: [{ from: "0.0.0.0/0" }] }, "port"],
  [{ loadBalancer: { ...BALANCER, selector: {} } }, "selector"],
  [{ huawei: { ...cluster().spec.huawei, endpoint: "http://cloud.example" } }, "endpoint"],
  [{ huawei: { ...cluster().spec.huawei, region: "a.example/" } }, "region"],
])("%j is refused for its %s", (spec, field) => {
  const { problems } = readManifest({ ...cluster(), spec: { ...cluster().spec, ...spec } });
  expect(problems.map(({ path }) => path.at(-1))).toEqual([field]);
});
