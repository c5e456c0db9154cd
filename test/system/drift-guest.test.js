// Drift of a real QEMU guest under the built server. The chat services are fakes on loopback. Each step builds on the last.
import fs from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { connectIn, Qmp } from "../../src/drivers/qemu/qmp.ts";
import { Machine } from "../../src/resources/registry.ts";
import { FORMATS, startReceiver } from "../support/chat-receiver.js";
import { makeRepository } from "../support/git.js";
import { guestProcesses, TINY_GUEST, tinyGuestFolder } from "../support/guest.js";
import { eventually } from "../support/guest-driver.js";
import { attachments, machine, machineClass, manifest, network, pool } from "../support/manifests.js";
import { scratch, startServer } from "../support/server.js";

const data = scratch();
const WEB = { name: "web-1" };
let server;
let receiver;
let revision;

const pid = () => guestProcesses(data)[0]?.pid;
const web = () => server.client.get(Machine, WEB);
const listed = async () => JSON.parse((await server.drover(["drift", "-o", "json"])).stdout).items;

async function operator(command, args = {}) {
  const qmp = new Qmp(
    await connectIn(path.join(data, "qemu/vms", (await web()).metadata.uid), "operator.sock"),
    () => {},
  );
  return qmp.execute(command, args, AbortSignal.timeout(30_000)).finally(() => qmp.close());
}

function booted(times) {
  return eventually(async () =>
    expect((await text(await server.client.logs(WEB))).match(/GUEST-READY/g)).toHaveLength(times),
  );
}

/** What the format json has been told since the test began. */
function told(expected) {
  return eventually(() => {
    const items = receiver.messages
      .filter(({ format }) => format === "json")
      .flatMap(({ body }) => JSON.parse(body).items);
    expect(items.at(-1)).toMatchObject(expected);
  });
}

const healed = (field) => told({ status: "resolved", fields: [field] });

beforeAll(async () => {
  receiver = await startReceiver();
  const repository = makeRepository(scratch());
  repository.push({
    "base.yaml": [
      pool("local", { driver: "qemu" }),
      machineClass("small", { cpu: 1, memory: "128Mi" }),
      manifest("Image", "tiny", TINY_GUEST),
      network(),
      ...FORMATS.map((format) =>
        manifest("Alert", format, { format, url: receiver.urlFor(format), events: ["Drift"] }),
      ),
    ],
    "web.yaml": [machine("web-1", { image: "tiny", ...attachments })],
  });
  server = await startServer({ data, args: ["--repo", repository.bare, "--images", tinyGuestFolder()] });
  revision = (await server.client.sync("default")).status.revision;
  await booted(1);
}, 120_000);

beforeEach(() => void receiver.messages.splice(0));

afterAll(async () => {
  await server?.stop();
  receiver?.close();
  for (const guest of guestProcesses(data)) process.kill(guest.pid, "SIGKILL");
});

test("a guest that is killed runs again, and each format gets one well-formed alert", async () => {
  const before = pid();
  process.kill(before, "SIGKILL");
  await healed({ path: "power", actual: "Dead" });
  await booted(2);
  expect([guestProcesses(data).length, pid() === before, (await web()).status.state]).toEqual([1, false, "Running"]);
  await eventually(() => {
    // On a slow host the restart may outlast the wait for it, and then its beginning is told as well.
    const alerts = receiver.messages.filter(({ text }) => !text.includes("drover is starting it again"));
    expect(alerts.map(({ format }) => format).sort()).toEqual(FORMATS.toSorted());
    const place = `web.yaml of Source default, commit ${revision.slice(0, 12)}`;
    for (const { text } of alerts)
      expect(text).toMatch(new RegExp(`Machine web-1.*killed.*${place}.*started it again`, "s"));
  });
});

test("a guest that is paused or frozen goes on, in the same process", async () => {
  const before = pid();
  await operator("stop");
  await healed({ path: "power", actual: "Paused" });
  process.kill(before, "SIGSTOP");
  await healed({ path: "power", actual: "Frozen" });
  expect([pid(), (await operator("query-status")).status]).toEqual([before, "running"]);
});

test("a disk and an interface that are unplugged are plugged in again", async () => {
  const { slots } = (await web()).status.hardware;
  await operator("device_del", { id: `slot${slots["disk/scratch"]}` });
  await healed({ path: "volumes.scratch", actual: "unplugged" });
  await operator("device_del", { id: `slot${slots["nic/eth0"]}` });
  await healed({ path: "networkInterfaces.eth0", actual: "unplugged" });
  const present = (await operator("qom-list", { path: "/machine/peripheral" })).map(({ name }) => name);
  expect(present).toEqual(expect.arrayContaining([`slot${slots["disk/scratch"]}`, `slot${slots["nic/eth0"]}`]));
});

test("a suspended guest that powers itself off stays off until it is resumed", async () => {
  await server.drover(["suspend", "machine", "web-1"]);
  // The tiny guest answers the power button by running poweroff.
  await operator("system_powerdown");
  await told({ status: "firing", summary: "its guest was powered off from inside", by: "the guest" });
  expect([pid(), (await web()).status.state, await listed()]).toMatchObject([
    undefined,
    "Stopped",
    [{ state: "Suspended" }],
  ]);
  await server.drover(["resume", "machine", "web-1"]);
  await eventually(async () => expect([(await web()).status.state, await listed()]).toEqual(["Running", []]));
});

test("the sender of a signal is named", async () => {
  process.kill(pid(), "SIGTERM");
  await eventually(async () => {
    const { items } = await server.client.events({ fieldSelector: "reason=Drift" });
    expect(items.at(-1).message).toContain(`(pid ${process.pid}), with signal 15`);
    expect(await listed()).toEqual([]);
  });
});

test("a disk file that is deleted is reported, and no empty one takes its place", async () => {
  const [id] = fs.readdirSync(path.join(data, "qemu/disks"));
  const file = path.join(data, "qemu/disks", id, "disk.qcow2");
  const before = pid();
  fs.rmSync(file);
  await told({ status: "firing", fields: [{ path: "volumes.scratch", actual: "missing" }] });
  expect([await listed(), fs.existsSync(file), pid()]).toMatchObject([[{ state: "Blocked" }], false, before]);
});
