// Three agents in network namespaces, and real QEMU. Each step builds on the one before.

import fs from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { guestProcesses, TINY_GUEST, tinyGuestFolder } from "../support/guest.js";
import { eventually } from "../support/guest-driver.js";
import { qemuImg } from "../support/guest-images.js";
import { manifest } from "../support/manifests.js";
import { makeLan } from "../support/namespaces.js";
import { scratch, startServer } from "../support/server.js";

const HOSTS = ["h1", "h2", "h3"];
const SECTOR = 512;

/**
 * Writes record N to sector N of both its disks, past every cache, and then says so. At boot it goes on after the
 * last record that it finds.
 */
const WRITER = `#!/bin/sh
disks=$(for serial in data drover_boot; do echo /dev/$(grep -lx $serial /sys/block/vd*/serial | cut -d/ -f4); done)
n=$(tr -d '\\0' <$(echo "$disks" | head -n 1) | wc -l)
echo "BOOTED with $n"
while :; do
  for disk in $disks; do
    echo "record $n" | dd of=$disk bs=${SECTOR} seek=$n conv=sync,fsync oflag=direct 2>/dev/null || echo BROKEN
  done
  echo "WROTE $n"
  n=$((n + 1))
  sleep 0.1
done
`;

const PINGER = `#!/bin/sh
while :; do ping -c 1 -W 1 10.1.0.10 >/dev/null && echo PONG || echo MISS; sleep 0.2; done
`;

const machine = (name, ip, spec) =>
  manifest("Machine", name, {
    class: "tiny",
    image: "tiny",
    shutdownTimeout: "20s",
    networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan", ip } }],
    ...spec,
  });

const writer = (power) =>
  machine("writer", "10.1.0.10", { userData: WRITER, power, volumes: [{ name: "data", volume: "data" }] });
const pool = (host) => manifest("MachinePool", host, { driver: "qemu", host });

const root = scratch();
const folderOf = (host) => path.join(root, host);
const agents = {};
let lan;
let server;

async function drover(...args) {
  const { code, stdout, stderr } = await server.drover(args);
  expect(code, stderr).toBe(0);
  return stdout;
}

async function apply(...items) {
  const input = items.map((item) => JSON.stringify(item)).join("\n---\n");
  const { code, stderr } = await server.drover(["apply", "-f", "-", "--wait"], { input });
  expect(code, stderr).toBe(0);
}

const statusOf = async (name) => JSON.parse(await drover("get", "machine", name, "-o", "json")).status;
const linesOf = async (name, pattern) => (await drover("logs", name)).match(pattern) ?? [];
const lastWritten = async () => Number((await linesOf("writer", /(?<=WROTE )\d+(?=\r)/g)).at(-1) ?? -1);
const hostsOf = (name) => HOSTS.filter((host) => guestProcesses(folderOf(host)).some((guest) => guest.name === name));

async function expectWritesAndPongs() {
  const [written, pongs] = [await lastWritten(), (await linesOf("pinger", /PONG/g)).length];
  await eventually(async () => expect(await lastWritten()).toBeGreaterThan(written + 3));
  await eventually(async () => expect((await linesOf("pinger", /PONG/g)).length).toBeGreaterThan(pongs + 3));
}

/** Reads both disks from outside, through their base images. The guest must be off. */
function expectRecordsOn(host, last) {
  const files = fs.readdirSync(folderOf(host), { recursive: true }).map((file) => path.join(folderOf(host), file));
  const isWriters = (file) => fs.readFileSync(path.join(file, "../vm.json"), "utf8").includes('"name": "writer"');
  const disks = files.filter((file) => file.endsWith("disk.qcow2") || (file.endsWith("boot.qcow2") && isWriters(file)));
  expect(disks).toHaveLength(2);
  for (const disk of disks) {
    qemuImg("check", disk);
    qemuImg("convert", "-O", "raw", disk, path.join(root, "raw"));
    const raw = fs.readFileSync(path.join(root, "raw"), "latin1");
    const records = Array.from({ length: last + 1 }, (_, n) => raw.slice(n * SECTOR, (n + 1) * SECTOR).split("\n")[0]);
    expect(records).toEqual(records.map((_, n) => `record ${n}`));
    expect(raw.includes("from the base image")).toBe(disk.endsWith("boot.qcow2"));
  }
}

function join(host, args = []) {
  const { token } = agents[host] ?? {};
  const options = { server, name: host, token, data: folderOf(host), within: lan.within(host) };
  return startAgent({ ...options, args: ["--accel", "tcg", ...args] }).then((agent) => (agents[host] = agent));
}

beforeAll(async () => {
  const images = scratch();
  fs.cpSync(tinyGuestFolder(), images, { recursive: true });
  fs.writeFileSync(path.join(images, "base.raw"), "from the base image".padStart(8 * 2 ** 20, "\0"));
  lan = await makeLan(["server", ...HOSTS]);
  const args = ["--listen", `${lan.addressOf("server")}:7780`, "--pool-grace", "8s"];
  server = await startServer({ args, within: lan.within("server") });
  // The second host has no copy of the images, so they have to travel with the machine.
  for (const host of HOSTS) await join(host, host === "h2" ? [] : ["--images", images]);
});

afterAll(async () => {
  await Promise.all(Object.values(agents).map((agent) => agent.stop()));
  for (const { pid } of guestProcesses(root)) process.kill(pid, "SIGKILL");
  lan?.close();
});

test("a guest writes to its disks on one host, and answers pings from another", async () => {
  await apply(
    manifest("MachineClass", "tiny", { cpu: 1, memory: "128Mi" }),
    manifest("Image", "tiny", { ...TINY_GUEST, disk: "base.raw" }),
    manifest("Network", "lan", { cidr: "10.1.0.0/24" }),
    manifest("Volume", "data", { size: "4Mi" }),
    pool("h1"),
    writer("On"),
  );
  await apply(pool("h2"), pool("h3"), machine("pinger", "10.1.0.11", { userData: PINGER, pool: "h3" }));
  await expectWritesAndPongs();
  expect([hostsOf("writer"), hostsOf("pinger")]).toEqual([["h1"], ["h3"]]);
});

test("a move that is cut off leaves the guest running where it was", async () => {
  expect(await drover("drain", "h1", "--dry-run")).toMatch(/default\/writer +moves live +h2/);
  await drover("drain", "h1", "--no-wait");
  await expect.poll(() => hostsOf("writer"), { interval: 5, timeout: 60_000 }).toEqual(["h1", "h2"]);
  lan.cut("h2");
  await eventually(async () => expect(await drover("events", "machine", "writer")).toContain("MoveFailed"));
  await drover("undrain", "h1");
  lan.heal("h2");
  await expectWritesAndPongs();
  await eventually(() => expect(hostsOf("writer")).toEqual(["h1"]));
  await drover("wait", "pool", "h2");
});

test("a drain moves it live: it does not reboot, and goes on writing and answering", async () => {
  const before = await statusOf("writer");
  const missedBefore = (await linesOf("pinger", /MISS/g)).length;
  expect(await drover("drain", "h1")).toContain("is drained");
  expect(hostsOf("writer")).toEqual(["h2"]);
  expect(await statusOf("writer")).toMatchObject({ pool: "h2", networkInterfaces: before.networkInterfaces });
  await expectWritesAndPongs();
  expect(await linesOf("writer", /BOOTED.*\d|BROKEN/g)).toEqual(["BOOTED with 0"]);
  expect((await linesOf("pinger", /MISS/g)).length - missedBefore).toBeLessThan(5);
  const left = fs.readdirSync(folderOf("h1"), { recursive: true });
  expect(left.filter((file) => file.endsWith(".qcow2"))).toEqual([]);
});

test("nothing that it wrote is lost, and a stopped machine moves with its disks too", async () => {
  await apply(writer("Off"));
  const last = await lastWritten();
  expectRecordsOn("h2", last);
  await drover("undrain", "h1");
  await drover("drain", "h2");
  expect(await statusOf("writer")).toMatchObject({ pool: "h1", state: "Stopped" });
  expectRecordsOn("h1", last);
  await drover("undrain", "h2");
  await apply(writer("On"));
  await eventually(async () => expect(await lastWritten()).toBeGreaterThan(last + 3));
  expect(Number((await linesOf("writer", /(?<=BOOTED with )\d+/g))[1])).toBeGreaterThan(last);
});

test("a host is cut off and comes back, and no machine ever runs twice", async () => {
  await apply(machine("spare", "10.1.0.12", { disposable: true, pool: "h1" }));
  await apply(machine("spare", "10.1.0.12", { disposable: true, pool: "h3" }));
  const pids = () => guestProcesses(root).map(({ name, pid }) => `${name} ${pid}`);
  const before = pids();
  const seen = new Set();
  const watch = setInterval(() => pids().map((each) => seen.add(each)), 50);
  try {
    lan.cut("h1");
    await drover("wait", "machine", "writer", "spare", "--for", "state=Unknown");
    await drover("drain", "h1", "--allow-restart", "--no-wait");
    await eventually(async () => expect(await drover("describe", "machine", "spare")).toContain("which is silent"));
    await drover("undrain", "h1");
    lan.heal("h1");
    await drover("wait", "machines", "--all");
    await expectWritesAndPongs();
  } finally {
    clearInterval(watch);
  }
  expect([...seen].sort()).toEqual(before.sort());
});

test("once a dead host is fenced, its disposable machine starts elsewhere and stays there", async () => {
  lan.cut("h1");
  await agents.h1.kill();
  for (const { pid } of guestProcesses(folderOf("h1"))) process.kill(pid, "SIGKILL");
  await drover("wait", "machine", "spare", "--for", "state=Unknown");
  await drover("fence", "h1");
  await drover("wait", "machine", "spare");
  expect((await statusOf("writer")).state).toBe("Unknown");
  lan.heal("h1");
  await join("h1");
  await drover("wait", "machines", "--all");
  expect([hostsOf("writer"), hostsOf("spare")]).toEqual([["h1"], ["h3"]]);
  await eventually(() => expect(fs.readdirSync(path.join(folderOf("h1"), "qemu/vms"))).toHaveLength(1));
});
