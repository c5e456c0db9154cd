import { afterEach, expect, test } from "vitest";
import { parse } from "yaml";
import { attachments, machineClass, machineSet, manifest, network, pool, volume } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { basics, cloudPool, cloudsOver, cloudWorld, cluster, image, keys, PUBLIC_KEY, server } from "./world.js";

let world;
afterEach(() => expect(world.errors).toEqual([]));

async function change(...manifests) {
  await world.apply(...manifests);
  await world.untilReady();
}

async function running(...manifests) {
  world = await cloudWorld();
  await change(basics(), ...manifests);
}

const statusOf = (name = "web-1") => world.get("Machine", name).status;
const why = (name = "web-1") => world.ready("Machine", name).message;
const theServer = () => world.cloud.all("server")[0];
const dataDisks = () => world.held("volume").filter(({ bootable }) => bootable === "false");
const eth0 = (more) => ({ name: "eth0", ephemeral: { network: "lan", ...more } });

test.each([
  [{ cpu: 2, memory: "4Gi" }, {}, "s6.large.2"],
  [{ cpu: "500m", memory: "512Mi" }, {}, "s6.small.1"],
  [{ cpu: 2, memory: "5Gi" }, {}, "s6.large.4"],
  [{ cpu: 2, memory: "4Gi" }, { architecture: "arm64" }, "kc1.large.2"],
  [{ cpu: 2, memory: "4Gi", huawei: { flavor: "g5.large.2" } }, {}, "g5.large.2"],
])("the class %j on a pool with %j is the flavor %s", async (spec, poolSpec, flavor) => {
  world = await cloudWorld();
  await change(
    keys(),
    cluster({ natGateway: false }),
    cloudPool("cloud", poolSpec),
    image(),
    machineClass("small", spec),
    server(),
  );
  expect(theServer().flavor.id).toBe(flavor);
});

test("a server boots the cloud's own image of that name, with all its keys and its user data", async () => {
  const second = PUBLIC_KEY.replace(/HR4f$/, "HR4g");
  const keyPairs = [PUBLIC_KEY, second].map((publicKey, index) => manifest("KeyPair", `key-${index}`, { publicKey }));
  await running(keyPairs, server("web-1", { keyPairs: ["key-0", "key-1"], userData: "\uFEFF#!/bin/sh\necho é" }));
  const { image: booted, key_name, _userData } = theServer();
  expect(world.cloud.images.find(({ id }) => id === booted.id).__imagetype).toBe("gold");
  expect(world.cloud.find("keypair", key_name).public_key).toBe(PUBLIC_KEY);
  const [script, config] = parse(_userData);
  expect([script.content, parse(config.content).ssh_authorized_keys]).toEqual(["#!/bin/sh\necho é", [second]]);
  await world.delete("Machine", "web-1");
  await world.settle(25 * 60_000);
  expect(world.held("keypair")).toEqual([]);
});

test("a new server that lists hide for minutes is not made again", async () => {
  await running();
  await world.apply(server());
  await world.until(theServer);
  theServer()._since += 300_000;
  await world.untilReady();
  expect(world.held("server")).toHaveLength(1);
});

test("power, a resize and growing disks keep the server", async () => {
  await running(server("web-1", attachments));
  const { id } = theServer();
  await change(server("web-1", { ...attachments, power: "Off" }));
  expect([statusOf().state, theServer().status]).toEqual(["Stopped", "SHUTOFF"]);
  const grown = { ...attachments, bootDiskSize: "50Gi", volumes: [{ name: "scratch", ephemeral: { size: "11.5Gi" } }] };
  await change(server("web-1", grown));
  await world.apply(machineClass("small", { cpu: 4, memory: "8Gi" }));
  await world.untilReady();
  expect(theServer()).toMatchObject({ id, status: "ACTIVE", flavor: { id: "c7.xlarge.2" } });
  expect(world.held("volume").map(({ size }) => size)).toEqual([12, 50]);
  expect([statusOf().restarts, world.events("Drift")]).toEqual([undefined, []]);
});

test("a machine is not stopped for a resize to a flavor that is sold out", async () => {
  await running(server());
  world.cloud.flavors.find(({ id }) => id === "c7.xlarge.2").os_extra_specs["cond:operation:az"] =
    "az2(normal), az1(sellout)";
  await world.settle(61_000);
  await world.apply(machineClass("small", { cpu: 4 }));
  await world.settle(120_000);
  expect([why(), theServer().status, statusOf().pool]).toEqual([
    "the flavor c7.xlarge.2 is sold out in zone az1",
    "ACTIVE",
    "cloud",
  ]);
});

test("a guest that ignores a shutdown is forced off after its timeout", async () => {
  await running(server());
  theServer()._ignoresShutdown = true;
  await world.apply(server("web-1", { power: "Off" }));
  await world.settle(55_000);
  expect(theServer().status).toBe("ACTIVE");
  await world.untilReady();
  expect(theServer().status).toBe("SHUTOFF");
});

test("a standalone volume, port and public address pass from a stopped machine to the next", async () => {
  const vip = manifest("NetworkInterface", "vip", { network: "lan", publicIp: true });
  const holding = {
    volumes: [{ name: "data", volume: "data" }],
    networkInterfaces: [eth0(), { name: "eth1", networkInterface: "vip" }],
  };
  await running(vip, volume(), server("web-1", holding), server("web-2", { networkInterfaces: [eth0()] }));
  const { ip, mac, publicIp } = statusOf().networkInterfaces[1];
  expect(world.get("NetworkInterface", "vip").status).toMatchObject({
    ip,
    publicIp: world.held("eip")[1].public_ip_address,
  });
  const [disk] = dataDisks();
  await change(server("web-1", { ...holding, power: "Off" }));
  await change(server("web-1", { networkInterfaces: [eth0()], power: "Off" }), server("web-2", holding));
  expect(statusOf("web-2").networkInterfaces[1]).toEqual({ name: "eth1", ip, mac, publicIp });
  const heir = world.held("server").find(({ name }) => name === "web-2");
  expect(dataDisks()).toMatchObject([{ id: disk.id, attachments: [{ server_id: heir.id }] }]);
  await world.delete("Machine", "web-2");
  await world.settle(120_000);
  expect([dataDisks().length, world.held("eip").length, world.held("port").length]).toEqual([1, 2, 3]);
  await world.delete("NetworkInterface", "vip");
  await world.settle(30_000);
  expect([world.held("eip").length, world.held("port").length]).toEqual([1, 2]);
});

test("a public address comes and goes on a running machine, and a Network's subnet goes with the Network", async () => {
  await running(server("web-1", { networkInterfaces: [eth0()] }));
  await change(server("web-1", { networkInterfaces: [eth0({ publicIp: true })] }));
  expect(world.get("NetworkInterface", "web-1-eth0").status.publicIp).toBe(world.held("eip")[1].public_ip_address);
  await change(server("web-1", { networkInterfaces: [eth0()] }));
  await world.settle(120_000);
  expect([world.held("eip").length, statusOf().networkInterfaces[0].publicIp]).toEqual([1, undefined]);
  expect([world.get("NetworkInterface", "web-1-eth0").status.publicIp, world.events("Drift")]).toEqual([undefined, []]);
  await world.delete("Machine", "web-1");
  await world.delete("Network", "lan");
  await world.settle(120_000);
  expect([world.held("subnet").length, world.held("group").length, world.all("ClusterPart")]).toEqual([1, 1, []]);
});

test("what a cloud cannot do is said, and harms nothing", async () => {
  await running(cloudPool("other", { zone: "az2", priority: -1 }), server("web-1", attachments));
  await world.apply(server("web-1", { ...attachments, networkInterfaces: [] }));
  expect(why()).toContain("the cloud cannot unplug");
  await change(server("web-1", attachments));
  const stream = (to) => world.plane.link.openStream(world.get("Machine", "web-1"), { to, port: 22 });
  await expect(stream("logs")).rejects.toThrow("no access to a cloud server's serial port");
  await expect(stream("port")).rejects.toThrow("its Cluster is not routed");
  await world.apply(cloudPool("cloud", { taints: [{ key: "closing", effect: "NoExecute" }] }));
  expect([why(), statusOf().state]).toEqual([expect.stringContaining("a server cannot leave its zone"), "Running"]);
});

test("an image is offered only to the pools that it has something for", async () => {
  await running(manifest("Image", "local", { disk: "os.qcow2" }));
  await world.apply(server("web-1", { image: "local" }));
  expect(why()).toBe("0 of 1 pools fit: 1 in need of an image for huawei");
});

test("no interface gets one of the addresses that the cloud keeps, however long a Network is in use", async () => {
  await running(network("tiny", { cidr: "10.1.7.0/28" }));
  const spec = { image: "debian", networkInterfaces: [eth0({ network: "tiny" })] };
  await world.apply(machineSet("worker", { replicas: 13, spec }));
  await world.settle(300_000);
  expect([world.held("server").length, world.events("Failed")]).toEqual([10, []]);
});

test("a set rolls in the cloud", async () => {
  const workers = (userData) =>
    machineSet("worker", { replicas: 2, spec: { image: "debian", userData, ...attachments } });
  await running(workers("one"));
  await world.apply(workers("two"));
  await world.settle(600_000);
  expect(world.cloud.all("server").map(({ _userData }) => _userData)).toEqual(["two", "two"]);
  expect([dataDisks().length, world.held("port").length]).toEqual([2, 3]);
});

test("an agent serves a cluster, and fencing its host starts no machine a second time", async () => {
  world = await cloudWorld();
  const host = await addHost(world, "gate", { clouds: cloudsOver(() => world.cloud) });
  const spec = { disposable: true };
  await change(
    keys(),
    cluster({ host: "gate" }),
    cloudPool("cloud", { host: "gate" }),
    image(),
    machineClass(),
    server("web-1", spec),
  );
  await world.apply(pool("rack"));
  host.cut();
  host.kill();
  await world.settle(120_000);
  await world.run(world.plane.agents.liveness.fence("gate"));
  expect([statusOf().pool, why(), world.vm("web-1")]).toEqual([
    "cloud",
    expect.stringContaining("may still run"),
    undefined,
  ]);
  host.heal();
  host.start();
  await world.settle(60_000);
  await change(server("web-1", { ...spec, power: "Off" }));
  expect(world.held("server")).toMatchObject([{ status: "SHUTOFF" }]);
});
