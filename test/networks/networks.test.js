// Addresses, bridges and peers, as the server decides them. Simulated drivers stand in for QEMU.
import { expect, test } from "vitest";
import { machine, machineClass, manifest, network, pool } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { simulate } from "../support/simulation.js";

const nic = (name, spec) => manifest("NetworkInterface", name, { network: "lan", ...spec });
const guest = (name, spec) =>
  machine(name, { image: "any", networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan" } }], ...spec });

async function fleet(networking) {
  const world = await simulate();
  const hosts = {};
  await world.apply(machineClass(), manifest("Image", "any", { kernel: "vmlinuz" }));
  for (const [name, says] of Object.entries(networking)) {
    const prepareDriver = async (driver) => {
      const capacity = driver.capacity();
      driver.capacity = async () => ({ ...(await capacity), networking: says });
      driver.setPeers = (peers) => Object.assign(driver, { peers });
    };
    hosts[name] = await addHost(world, name, { prepareDriver, driverName: "qemu" });
    await world.apply(pool(name, { driver: "qemu", host: name }));
  }
  return { world, hosts };
}

test("nothing is allocated outside the ranges, nor the gateway, and an address outside them can be asked for", async () => {
  const world = await simulate();
  const lan = { bridge: "br0", gateway: "10.1.0.2" };
  await world.apply(
    network("lan", lan),
    ["a", "b", "c", "d"].map((name) => nic(name)),
    nic("fixed", { ip: "10.1.9.9" }),
  );
  const addresses = () => world.all("NetworkInterface").map(({ status }) => status.ip);
  expect(addresses()).toEqual([undefined, undefined, undefined, undefined, "10.1.9.9"]);
  expect(world.ready("NetworkInterface", "a").reason).toBe("AddressNeeded");
  await world.apply(network("lan", { ...lan, allocate: ["10.1.0.0/30", "10.1.9.9 - 10.1.9.10"] }));
  expect(addresses()).toEqual(["10.1.0.1", "10.1.0.3", "10.1.9.10", undefined, "10.1.9.9"]);
  expect(world.ready("NetworkInterface", "d").reason).toBe("NetworkExhausted");
  await world.delete("NetworkInterface", "b");
  await world.apply(nic("router", { ip: "10.1.0.2" }));
  expect(world.get("NetworkInterface", "d").status.ip).toBe("10.1.0.3");
  expect(world.ready("NetworkInterface", "router").reason).toBe("AddressOutOfRange");
});

test.each([
  [{ vlan: 20 }, "needs a bridge"],
  [{ bridge: "-br0" }, "name of a Linux bridge"],
  [{ gateway: "10.2.0.1" }, "within cidr"],
  [{ gateway: "router" }, "IPv4 address"],
  [{ allocate: ["10.1.255.0-10.2.0.1"] }, "within cidr"],
  [{ allocate: ["10.1.0.9-10.1.0.1"] }, "must be a range"],
  [{ allocate: ["10.1.0.9/24"] }, "must be a range"],
])("a Network with %j is refused", (spec, message) => expect(() => network("lan", spec)).toThrow(message));

test("hosts learn of each other as they get pools, and a Network has one number on all of them", async () => {
  const { world, hosts } = await fleet({ a: { underlay: "192.0.2.1" }, b: { underlay: "192.0.2.2" } });
  expect([hosts.a.driver.peers, hosts.b.driver.peers]).toEqual([["192.0.2.2"], ["192.0.2.1"]]);
  await world.apply(guest("one", { pool: "a" }), guest("two", { pool: "b" }), network(), network("other"));
  const { vni } = world.get("Network", "lan").status;
  expect([hosts.a.vm("one").nics, hosts.b.vm("two").nics]).toMatchObject([[{ vni, mtu: 1450 }], [{ vni, mtu: 1450 }]]);
  expect(world.get("Network", "other").status.vni).not.toBe(vni);
  await world.delete("Machine", "two");
  await world.delete("MachinePool", "b");
  expect(hosts.a.driver.peers).toEqual([]);
});

test("a host that cannot join a Network says so once its guests have others to reach", async () => {
  const { world } = await fleet({ a: { problem: "no root" }, b: { underlay: "192.0.2.2" } });
  await world.apply(network(), guest("one", { pool: "a" }));
  const readiness = () => [world.ready("Network", "lan"), world.ready("Machine", "one")];
  expect(readiness()).toMatchObject([{ status: "True" }, { status: "True" }]);
  await world.apply(guest("two", { pool: "b" }));
  const unready = { status: "False", message: expect.stringContaining("host a cannot join it: no root") };
  expect(readiness()).toMatchObject([unready, unready]);
  expect(world.all("Event").filter(({ reason }) => reason === "Split")).toHaveLength(1);
  await world.delete("Machine", "two");
  expect(readiness()).toMatchObject([{ status: "True" }, { status: "True" }]);
});

test("a machine is placed, and moved, only where its bridge and VLAN are allowed", async () => {
  const { world } = await fleet({ a: {}, b: { bridges: ["br0:30", "br01"] }, c: { bridges: ["br0:20"] } });
  await world.apply(network("lan", { bridge: "br0", vlan: 20, allocate: ["10.1.0.0/24"] }), guest("one"), guest("two"));
  await world.apply(pool("c", { driver: "qemu", host: "c", taints: [{ key: "out", effect: "NoExecute" }] }));
  expect(world.all("Machine").map(({ status }) => status.pool)).toEqual(["c", "c"]);
  expect(world.ready("Machine", "one").message).toContain("without --allow-bridge br0:20");
});

test("a machine does not move to a host that cannot join its Network", async () => {
  const { world } = await fleet({ a: { underlay: "192.0.2.1" }, b: { problem: "no root" } });
  await world.apply(network(), pool("b", { driver: "qemu", host: "b", limits: { machines: 0 } }), guest("one"));
  await world.apply(pool("b", { driver: "qemu", host: "b" }));
  await world.apply(pool("a", { driver: "qemu", host: "a", taints: [{ key: "out", effect: "NoExecute" }] }));
  expect(world.ready("Machine", "one").message).toContain("unable to join its Networks");
});

test("a new gateway or name server unplugs nothing", async () => {
  const { world, hosts } = await fleet({ a: {} });
  await world.apply(network(), guest("one"));
  const { running } = hosts.a.vm("one");
  await world.apply(network("lan", { dns: ["10.1.0.53"], gateway: "10.1.0.1" }));
  expect(hosts.a.vm("one").running).toBe(running);
  expect(world.ready("Machine", "one").status).toBe("True");
});
