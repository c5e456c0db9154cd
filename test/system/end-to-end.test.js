// The main job with nothing faked: git push, the built server and QEMU. Each step builds on the one before.
import fs from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { KINDS } from "../../src/resources/registry.ts";
import { makeRepository } from "../support/git.js";
import { guestProcesses, TINY_GUEST, tinyGuestFolder } from "../support/guest.js";
import { eventually } from "../support/guest-driver.js";
import { manifest } from "../support/manifests.js";
import { scratch, startServer } from "../support/server.js";

/** Prints a line of JSON whenever what the guest sees has changed. It counts its boots on its data disk. */
const USER_DATA = `#!/bin/sh
data=/dev/$(grep -lx data /sys/block/vd*/serial | cut -d/ -f4)
boots=$(($(head -c 1 $data | tr -d '\\0') + 1))
printf $boots | dd of=$data conv=fsync 2>/dev/null
while :; do
  disks=$(for d in /sys/block/vd*; do echo "$(cat $d/serial):$(($(cat $d/size) / 2048))"; done | grep -v drover_ | sort)
  ips=$(ip -o -4 addr | awk '$4 ~ /^10[.]/ { print $4 }' | sort)
  pings=$(for ip in 10.1.0.2 10.1.0.3; do ping -c 1 -W 1 $ip >/dev/null && echo $ip; done)
  now=$(printf '{"name":"%s","boots":%s,"cpus":%s,"disks":"%s","ips":"%s","pings":"%s"}' \\
    $(hostname) $boots $(nproc) "$(echo $disks)" "$(echo $ips)" "$(echo $pings)")
  [ "$now" = "$last" ] || echo "SEES $now"
  last=$now
  sleep 0.5
done
`;

const volume = (name, size) => ({ name, ephemeral: { size } });
const nic = (name, network) => ({ name, ephemeral: { network } });

const FOUNDATION = [
  manifest("MachinePool", "local", { driver: "qemu" }),
  manifest("MachineClass", "tiny", { cpu: 1, memory: "128Mi" }),
  manifest("MachineClass", "double", { cpu: 2, memory: "160Mi" }),
  manifest("Image", "tiny", TINY_GUEST),
  manifest("Network", "lan", { cidr: "10.1.0.0/24" }),
  manifest("Network", "back", { cidr: "10.2.0.0/24" }),
];

function machine(name, changes) {
  const devices = { volumes: [volume("data", "16Mi")], networkInterfaces: [nic("eth0", "lan")] };
  return manifest("Machine", name, { class: "tiny", image: "tiny", userData: USER_DATA, ...devices, ...changes });
}

const data = scratch();
const repository = makeRepository(scratch());
const push = (manifests) => repository.push({ "fleet.yaml": manifests.length > 0 ? manifests : null });
let server;

async function serve() {
  // With so long an interval, only noticing the push can bring a commit in.
  const args = ["--repo", repository.bare, "--interval", "1h", "--images", tinyGuestFolder()];
  server = await startServer({ data, args });
}

async function drover(...args) {
  const { code, stdout, stderr } = await server.drover(args);
  expect(code, stderr).toBe(0);
  return stdout;
}

const statusOf = async (kind, name) => JSON.parse(await drover("get", kind, name, "-o", "json")).status;
const pids = () => Object.fromEntries(guestProcesses(data).map(({ name, pid }) => [name, pid]));

/** Waits until the guest's latest report says this, and that it has the addresses in its machine's status. */
function guestSees(name, expected) {
  return eventually(async () => {
    const report = JSON.parse([...(await drover("logs", name)).matchAll(/SEES (\{.*\})/g)].at(-1)[1]);
    const { state, networkInterfaces } = await statusOf("machine", name);
    const ips = networkInterfaces.map(({ ip }) => `${ip}/24`).join(" ");
    expect({ ...report, state }).toMatchObject({ name, ips, state: "Running", ...expected });
  });
}

beforeAll(serve);

afterAll(async () => {
  await server?.stop();
  for (const pid of Object.values(pids())) process.kill(pid, "SIGKILL");
});

test("a push boots guests that have their disks, addresses and user data, and that ping each other", async () => {
  push([...FOUNDATION, machine("left"), machine("right")]);
  for (const name of ["left", "right"]) {
    await guestSees(name, { boots: 1, cpus: 1, disks: "data:16", pings: "10.1.0.2 10.1.0.3" });
  }
  expect(guestProcesses(data)).toHaveLength(2);
});

test("commits plug, grow and unplug devices without a restart", async () => {
  const before = pids();
  const volumes = [volume("data", "32Mi"), volume("extra", "8Mi")];
  const networkInterfaces = [nic("eth0", "lan"), nic("eth1", "back")];
  push([...FOUNDATION, machine("left", { volumes, networkInterfaces }), machine("right")]);
  await guestSees("left", { disks: "data:32 extra:8", ips: expect.stringContaining("10.2.0.2/24") });
  push([...FOUNDATION, machine("left", { volumes: volumes.slice(0, 1) }), machine("right")]);
  await guestSees("left", { disks: "data:32" });
  expect(pids()).toEqual(before);
});

test("a change of class restarts that guest alone, with its disk", async () => {
  const { right } = pids();
  push([...FOUNDATION, machine("left", { class: "double", volumes: [volume("data", "32Mi")] }), machine("right")]);
  await guestSees("left", { boots: 2, cpus: 2, disks: "data:32" });
  expect(pids().right).toBe(right);
});

test.each(["SIGKILL", "SIGINT"])("the same guests run on after the server gets %s", async (signal) => {
  const before = pids();
  // Each leads its own session, so a Ctrl-C that goes to the server's whole process group misses it too.
  for (const pid of Object.values(before)) {
    expect(fs.readFileSync(`/proc/${pid}/status`, "utf8")).toMatch(new RegExp(`^NSsid:\\t${pid}\\b`, "m"));
  }
  await server.kill(signal);
  expect(pids()).toEqual(before);
  await serve();
  await guestSees("left", { boots: 2, pings: "10.1.0.2 10.1.0.3" });
  await guestSees("right", { boots: 1 });
  expect(pids()).toEqual(before);
});

test("a guest that is killed starts again, with its disk", async () => {
  process.kill(pids().right, "SIGKILL");
  await guestSees("right", { boots: 2, pings: "10.1.0.2 10.1.0.3" });
  expect((await statusOf("machine", "right")).restarts).toBe(1);
});

test("removing the manifests waits for approval, and then leaves no process and no object", async () => {
  push([]);
  await eventually(async () => expect((await statusOf("source", "default")).hold).toBeDefined());
  expect(guestProcesses(data)).toHaveLength(2);
  await drover("approve", "--yes");
  await eventually(async () => {
    const lists = await Promise.all(KINDS.map((kind) => server.client.list(kind)));
    expect(lists.flatMap(({ items }) => items.map(({ kind }) => kind))).toEqual(["Source"]);
  });
  expect(guestProcesses(data)).toEqual([]);
  const inDriver = (area) => fs.readdirSync(path.join(data, "qemu", area));
  expect([...inDriver("vms"), ...inDriver("disks")]).toEqual([]);
});
