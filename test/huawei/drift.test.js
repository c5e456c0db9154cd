import { afterEach, expect, test } from "vitest";
import { driftIn, FakeChat, resumeIn, setMode, suspendIn } from "../support/drift.js";
import { manifest } from "../support/manifests.js";
import { removeServer } from "./fake/servers.js";
import { unbind } from "./fake/vpc.js";
import { everything } from "./others.js";
import { BALANCER, basics, cloudWorld, server } from "./world.js";

const ONE_LOOK_AND_A_REPAIR_MS = 130_000;

let world;
afterEach(() => expect(world.errors).toEqual([]));

async function settled(manifests = everything()) {
  world = await cloudWorld();
  await world.commit(manifests);
  await world.untilReady();
  await world.settle(30_000);
}

const first = (sort) => world.cloud.all(sort)[0];
const shape = () =>
  Object.entries(world.cloud.inventory()).map(([sort, items]) => [
    sort,
    items.map(({ status, security_groups }) => `${status} ${security_groups}`).sort(),
  ]);

const TAMPERINGS = {
  "its server was stopped": () => Object.assign(first("server"), { status: "SHUTOFF" }),
  '"allow IPv4 tcp 3389 from anywhere" of the cluster was added': () =>
    world.cloud.act("POST /v3/{p}/vpc/security-group-rules", {
      security_group_rule: {
        security_group_id: first("group").id,
        direction: "ingress",
        protocol: "tcp",
        multiport: "3389",
        remote_ip_prefix: "0.0.0.0/0",
      },
    }),
  "the member 10.1.0.2:8443 (web-1) is gone": () => world.cloud.remove("member", first("member")),
  "the SNAT rule of the cluster is gone": () =>
    world.cloud.act("DELETE /v2/{p}/nat_gateways/{gateway}/snat_rules/{id}", {}, first("gateway").id, first("snat").id),
  "eth0 of the server web-1 has other security groups": () =>
    world.cloud.all("port", { device_id: first("server").id })[0].security_groups.push(first("group").id),
  "eth0 has lost its public address": () => unbind(world.cloud.all("eip").find(({ port_id }) => port_id)),
};

test("each kind of drift is found, told and healed", async () => {
  await settled();
  await world.apply(manifest("Alert", "ops", { format: "json", url: "http://127.0.0.1:9/hook" }));
  const [declared, chat] = [shape(), new FakeChat(world)];
  for (const [summary, tamper] of Object.entries(TAMPERINGS)) {
    tamper();
    await world.settle(ONE_LOOK_AND_A_REPAIR_MS);
    expect(
      world.events("Drift").filter(({ message }) => message.includes(summary)),
      summary,
    ).toHaveLength(1);
    expect([shape(), driftIn(world)], summary).toEqual([declared, []]);
    expect(JSON.stringify(chat.requests.splice(0).map(({ json }) => json))).toContain(
      JSON.stringify(summary).slice(1, -1),
    );
  }
});

test("under drift: Report all of it is listed and left, also across a restart, until healing is switched on", async () => {
  await settled();
  const declared = shape();
  await setMode(world, "Report");
  for (const tamper of Object.values(TAMPERINGS).slice(0, 4)) tamper();
  world.cloud.calls.length = 0;
  await world.settle(ONE_LOOK_AND_A_REPAIR_MS);
  await world.restart();
  await world.settle(ONE_LOOK_AND_A_REPAIR_MS);
  expect(
    driftIn(world)
      .map(({ object, state }) => `${object.kind} ${state}`)
      .sort(),
  ).toEqual(["Cluster Reported", "Machine Reported"]);
  for (const summary of Object.keys(TAMPERINGS).slice(0, 4))
    expect(
      driftIn(world)
        .map((each) => each.summary)
        .join(),
    ).toContain(summary);
  expect(world.cloud.calls.filter(({ route }) => !route.startsWith("GET"))).toEqual([]);
  await setMode(world, "Heal");
  await world.settle(ONE_LOOK_AND_A_REPAIR_MS);
  expect([shape(), driftIn(world)]).toEqual([declared, []]);
});

test("a suspended cluster keeps an opened rule while machines come, until it is resumed", async () => {
  await settled();
  await suspendIn(world, "Cluster", "prod");
  const { id } = Object.values(TAMPERINGS)[1]().security_group_rule;
  await world.apply(server("web-2"));
  await world.settle(ONE_LOOK_AND_A_REPAIR_MS);
  expect([driftIn(world)[0].state, world.cloud.find("rule", id)?.id, world.held("member").length]).toEqual([
    "Suspended",
    id,
    2,
  ]);
  await resumeIn(world, "Cluster", "prod");
  await world.settle(10_000);
  expect([world.cloud.find("rule", id), driftIn(world)]).toEqual([undefined, []]);
});

test("an order that arrives while the cluster is being looked at is no drift", async () => {
  await settled(basics({ loadBalancer: BALANCER }));
  world.cloud.fault = ({ route }) => route === "GET /v3/{p}/vpc/security-groups" && "throttled";
  await world.until(() => world.cloud.calls.at(-1).status === 429);
  await world.commit([...basics({ loadBalancer: BALANCER, ingress: [{ from: "10.0.0.0/8", port: 22 }] }), server()]);
  world.cloud.fault = () => undefined;
  await world.untilReady();
  await world.settle(ONE_LOOK_AND_A_REPAIR_MS);
  expect([world.held("member").length, world.events("Drift")]).toEqual([1, []]);
});

test("a deleted server is made anew only if its machine is disposable", async () => {
  await settled([...basics(), server("kept"), server("spare", { disposable: true })]);
  for (const each of world.cloud.all("server")) removeServer(world.cloud, each);
  await world.settle(300_000);
  expect(world.held("server")).toMatchObject([{ name: "spare", status: "ACTIVE" }]);
  expect([world.ready("Machine", "kept").reason, world.ready("Machine", "spare").status]).toEqual(["Lost", "True"]);
  expect(driftIn(world)).toMatchObject([{ object: { name: "kept" }, state: "Blocked" }]);
});

test("an interface that someone else has plugged in keeps its groups, and costs no calls once it has been seen", async () => {
  await settled();
  const { security_group } = world.cloud.act("POST /v3/{p}/vpc/security-groups", {
    security_group: { name: "theirs" },
  });
  const nics = [{ subnet_id: first("subnet").id, security_groups: [{ id: security_group.id }] }];
  world.cloud.act("POST /v1/{p}/cloudservers/{id}/nics", { nics }, first("server").id);
  world.cloud.calls.length = 0;
  await world.settle(400_000);
  const routes = world.cloud.calls.map(({ route }) => route);
  expect([routes.filter((route) => route.includes("/ports/")), driftIn(world)]).toEqual([
    ["GET /v1/{p}/ports/{id}"],
    [],
  ]);
});

test("a group that is added to a port again is taken off again", async () => {
  await settled();
  const [port] = world.cloud.all("port", { device_id: first("server").id });
  const declared = [...port.security_groups];
  for (const _ of [1, 2, 3]) {
    port.security_groups = [...declared, first("group").id];
    await world.until(() => port.security_groups.length === 1, 300_000);
  }
  expect(port.security_groups).toEqual(declared);
});

test("a server whose metadata was cleared is still known, and is neither restarted nor unplugged", async () => {
  await settled();
  const declared = shape();
  first("server").metadata = { vpc_id: first("vpc").id };
  world.cloud.calls.length = 0;
  await world.restart();
  await world.settle(300_000);
  const changes = new Set(world.cloud.calls.map(({ route }) => route).filter((route) => !route.startsWith("GET")));
  expect([[...changes], shape()]).toEqual([["POST /v1/{p}/cloudservers/{id}/metadata"], declared]);
  expect(world.ready("Machine", "web-1").status).toBe("True");
});

test("what has been renamed, or drops out of a list for a while, is not made again", async () => {
  await settled([...basics(), server("web-1", { disposable: true })]);
  for (const sort of ["server", "vpc", "subnet", "group", "gateway"]) first(sort).name = "renamed";
  first("server")._since = world.clock.time + 200_000;
  world.cloud.calls.length = 0;
  await world.settle(300_000);
  expect([world.cloud.calls.filter(({ route }) => !route.startsWith("GET")), world.events("Drift")]).toEqual([[], []]);
});
