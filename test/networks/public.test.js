import { afterEach, beforeEach, expect, test } from "vitest";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { MemoryDatabase, simulate } from "../support/simulation.js";

const range = { cidr: "203.0.113.0/24", bridge: "br0", gateway: "203.0.113.1", allocate: ["203.0.113.8-203.0.113.9"] };
const internet = manifest("Network", "internet", { ...range, public: true }, { namespace: "shared" });
const guest = (name, ephemeral) =>
  machine(name, { networkInterfaces: [{ name: "eth0", ephemeral: { network: "open", ...ephemeral } }] });
const nics = (name) => world.vm(name).running.nics.map(({ ip, cidr }) => `${ip} in ${cidr}`);
const publicIp = (name) => world.get("NetworkInterface", `${name}-eth0`).status.publicIp;
const obstacle = (name) =>
  world.get("NetworkInterface", `${name}-eth0`).status.conditions.find(({ type }) => type === "PublicAddress")?.message;

let world;
const base = () => [machineClass(), pool(), manifest("Network", "open")];
beforeEach(async () => {
  world = await simulate();
  await world.apply(base());
});
afterEach(() => expect(world.errors).toEqual([]));

test("a Network without a range takes any host's address, and allocates the rest", async () => {
  const asked = ["10.0.0.1", "10.0.0.2", "192.168.7.7", "127.0.0.1"];
  await world.apply(
    guest("any"),
    asked.map((ip, index) => guest(`m${index}`, { ip })),
  );
  expect(["m0", "m1", "m2", "any"].flatMap(nics)).toEqual([
    "10.0.0.1 in 10.0.0.0/8",
    "10.0.0.2 in 10.0.0.0/8",
    "192.168.7.7 in 192.168.0.0/16",
    "10.0.0.3 in 10.0.0.0/8",
  ]);
  expect(world.ready("Machine", "m3").message).toContain("127.0.0.1 is not an address");
});

test("a machine runs without its public address until there is one, and gets it without a restart", async () => {
  await world.apply(guest("a", { publicIp: true }));
  const { bootId } = world.vm("a").running;
  expect(obstacle("a")).toMatch(/^no Network has public: true/);
  await world.apply(internet);
  expect([obstacle("a"), publicIp("a"), world.vm("a").running.bootId]).toEqual([undefined, "203.0.113.8", bootId]);
  expect(nics("a")).toEqual(["10.0.0.2 in 10.0.0.0/8", "203.0.113.8 in 203.0.113.0/24"]);
  await world.apply(guest("a"));
  expect(nics("a")).toEqual(["10.0.0.2 in 10.0.0.0/8"]);
});

test("no address is given twice, a freed one goes to who waits, and the Network outlasts them", async () => {
  await world.apply(
    internet,
    ["a", "b", "c"].map((name) => guest(name, { publicIp: true })),
  );
  expect(["a", "b", "c"].map(publicIp)).toEqual(["203.0.113.8", "203.0.113.9", undefined]);
  await world.delete("Machine", "a");
  expect(publicIp("c")).toBe("203.0.113.8");
  const ref = { kind: "Network", namespace: "shared", name: "internet" };
  await world.run(world.writer.delete(ref, {}, { owner: { type: "api" }, trusted: true }));
  expect(world.names("Network")).toContain("internet");
  for (const name of ["b", "c"]) await world.delete("Machine", name);
  expect(world.names("Network")).toEqual(["open"]);
});

test("a PublicIP serves one interface at a time and outlives it", async () => {
  await world.apply(guest("a", { publicIpFrom: "front" }));
  await world.apply(
    internet,
    manifest("PublicIP", "front", { ip: "203.0.113.9" }),
    manifest("PublicIP", "stray", { ip: "203.0.113.50" }),
  );
  await world.apply(guest("b", { publicIpFrom: "front" }));
  expect(world.ready("PublicIP", "stray").message).toBe("no public Network allocates 203.0.113.50");
  expect([publicIp("a"), obstacle("b")]).toEqual([
    "203.0.113.9",
    "PublicIP front is in use by NetworkInterface a-eth0",
  ]);
  await world.apply(guest("a", { publicIp: true }));
  expect(["a", "b"].map(publicIp)).toEqual(["203.0.113.8", "203.0.113.9"]);
});

test("guests keep their public addresses when the store is lost", async () => {
  const [a, b] = [guest("a", { publicIp: true }), guest("b", { publicIpFrom: "front" })];
  await world.apply(internet, a);
  await world.apply(manifest("PublicIP", "front"), b);
  const before = ["a", "b"].map(nics);
  world.database = new MemoryDatabase(world.clock);
  await world.restart();
  await world.apply(base(), internet, manifest("PublicIP", "front"), b, a);
  expect(["a", "b"].map(nics)).toEqual(before);
  expect(["a", "b"].map(publicIp)).toEqual(["203.0.113.8", "203.0.113.9"]);
});

test("only a trusted writer declares a public Network", async () => {
  const writing = world.run(world.writer.apply([internet], { owner: { type: "api" }, trusted: false }));
  await expect(writing).rejects.toThrow("only an admin or a trusted source");
});
