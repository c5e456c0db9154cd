import { afterEach, beforeEach, expect, test } from "vitest";
import { machine, machineClass, machineSet, manifest, pool, volume } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { simulate } from "../support/simulation.js";

const OCI = "registry.example/os/base:1.0";
const image = (name = "base", spec = {}) => manifest("Image", name, { disk: "base.qcow2", aliases: [OCI], ...spec });
const fast = (spec) => manifest("VolumeClass", "fast", { iops: 100, throughput: "1Mi", ...spec });
const withDisk = (ephemeral, spec) =>
  machine("web-1", { volumes: [{ name: "root", ephemeral: { size: "1Gi", ...ephemeral } }], ...spec });
const message = () => world.ready("Machine", "web-1").message;
const state = () => world.get("Machine", "web-1").status.state;

let world;
beforeEach(async () => {
  world = await simulate();
  await world.apply(machineClass(), pool());
});
afterEach(() => expect(world.errors).toEqual([]));

test("an OCI name waits for an Image that lists it, which then cannot go while it is used", async () => {
  await world.apply(machine("web-1", { image: OCI }));
  expect(message()).toBe(`Image ${OCI} does not exist; list it under an Image's aliases`);
  await world.apply(image(), image("twin"));
  expect(message()).toMatch(/^Images \w+ and \w+ both have the alias/);
  await world.apply(image("twin", { aliases: [] }));
  expect(state()).toBe("Running");
  await world.delete("Image", "base");
  expect(world.ready("Image", "base").message).toBe("in use by Machine web-1");
  await world.delete("Machine", "web-1");
  expect(world.names("Image")).toEqual(["twin"]);
});

test("another alias neither outdates a machine nor rolls a set, and another disk does", async () => {
  const root = { name: "root", ephemeral: { size: "1Gi", image: OCI } };
  await world.apply(image(), machineSet("worker", { replicas: 1, spec: { volumes: [root] } }));
  const members = world.names("Machine");
  await world.apply(image("base", { aliases: [OCI, "base:latest"] }));
  expect(world.names("Machine")).toEqual(members);
  await world.apply(image("base", { disk: "newer.qcow2" }));
  expect(world.names("Machine")).toHaveLength(1);
  expect(world.names("Machine")).not.toEqual(members);
});

test("a machine boots a standalone volume that is made from an image, and has no boot disk", async () => {
  await world.apply(volume("root", { image: OCI }), machine("web-1", { volumes: [{ name: "root", volume: "root" }] }));
  expect(state()).toBe("Pending");
  await world.apply(image());
  expect(state()).toBe("Running");
  expect(world.vm("web-1").bootDisk).toBeUndefined();
});

test("a root volume's new image replaces the machine, and no other volume's does", async () => {
  const base = [image(), image("next", { aliases: [] })];
  const root = { name: "root", ephemeral: { size: "1Gi", image: OCI } };
  const data = (from) => ({ name: "data", ephemeral: { size: "1Gi", image: from } });
  const commit = (...volumes) => world.commit([...base, machine("web-1", { volumes, disposable: true })]);
  const uid = () => world.get("Machine", "web-1").metadata.uid;
  await commit(root);
  const first = uid();
  await commit(root, data("base"));
  expect([uid(), state()]).toEqual([first, "Running"]);
  expect((await commit(root, data("next"))).problems[0].message).toBe("cannot change; give the volume another name");
  expect((await commit(data(undefined), root)).problems[0].message).toMatch(/^must stay root/);
  await commit({ ...root, ephemeral: { size: "1Gi", image: "next" } });
  expect(uid()).not.toBe(first);
  expect(state()).toBe("Running");
});

test("a class is waited for, and its limits follow it without a restart", async () => {
  await world.apply(withDisk({ class: "fast" }));
  expect(message()).toBe("VolumeClass fast does not exist");
  await world.apply(fast());
  const { bootId, disks } = world.vm("web-1").running;
  expect(disks[0].limits).toEqual({ iops: 100, throughput: 2 ** 20 });
  await world.apply(fast({ iops: 7 }));
  expect(world.vm("web-1").running).toMatchObject({ bootId, disks: [{ limits: { iops: 7 } }] });
  await world.apply(withDisk({}));
  expect(world.vm("web-1").running.disks[0].limits).toBeUndefined();
});

test("a volume of a class with fixedSize keeps its disk as it is, and says so", async () => {
  await world.apply(fast({ fixedSize: true }), withDisk({ class: "fast" }));
  await world.apply(withDisk({ class: "fast", size: "2Gi" }));
  expect(message()).toBe("Volume web-1-root cannot grow, since VolumeClass fast has fixedSize");
  expect(world.onHost("disk")[0].bytes).toBe(2 ** 30);
  await world.apply(fast());
  expect(world.onHost("disk")[0].bytes).toBe(2 ** 31);
});

test("a machine is placed and moved only where its folder is offered, and keeps its limits", async () => {
  const offering = (folders) => ({
    driverName: "qemu",
    prepareDriver(driver) {
      const capacity = driver.capacity.bind(driver);
      driver.capacity = async () => ({ ...(await capacity()), folders });
    },
  });
  const real = (host, spec) => pool(host, { driver: "qemu", host, ...spec }, { labels: { real: "yes" } });
  await addHost(world, "bare", offering([]));
  const guest = withDisk({ class: "fast", image: OCI }, { poolSelector: { real: "yes" } });
  await world.apply(image(), fast({ folder: "nvme" }), real("bare"), guest);
  expect(message()).toContain("1 without --volume-folder nvme");
  await addHost(world, "one", offering(["nvme"]));
  await world.apply(real("one"));
  await world.apply(real("one", { taints: [{ key: "out", effect: "NoExecute" }] }));
  expect(world.get("Machine", "web-1").status).toMatchObject({ pool: "one", state: "Running" });
  const two = await addHost(world, "two", offering(["nvme"]));
  await world.apply(real("two"));
  await world.settle(5000);
  expect(two.vm("web-1").running.disks[0].limits.iops).toBe(100);
});

test("ephemeral attachments carry their labels, which change in place", async () => {
  const labelled = (tier) =>
    machine("web-1", { volumes: [{ name: "root", ephemeral: { size: "1Gi" }, labels: { tier } }] });
  await world.apply(labelled("a"));
  const { uid } = world.get("Volume", "web-1-root").metadata;
  await world.apply(labelled("b"));
  expect(world.get("Volume", "web-1-root").metadata).toMatchObject({ uid, labels: { tier: "b" } });
});

test("a pool without a driver waits for its host, and keeps the driver while it has machines", async () => {
  let isDefault = true;
  const prepareDriver = (driver) => Object.assign(driver, { capacity: async () => ({ isDefault }) });
  await world.apply(manifest("MachinePool", "far", { host: "far" }), machine("web-1", { pool: "far" }));
  expect(world.ready("MachinePool", "far").message).toBe("host far has not reported");
  const host = await addHost(world, "far", { prepareDriver });
  expect(world.get("Machine", "web-1").status).toMatchObject({ state: "Running", driver: "simulated" });
  isDefault = false;
  host.restart();
  await world.settle(20_000);
  expect(world.get("MachinePool", "far").status.driver).toBe("simulated");
  await world.delete("Machine", "web-1");
  expect(world.get("MachinePool", "far").status.driver).toBe("qemu");
});
