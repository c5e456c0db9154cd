// The parts of the QEMU driver that need no QEMU.
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { commandLine } from "../../src/drivers/qemu/command-line.ts";
import { answerDhcp } from "../../src/drivers/qemu/dhcp-message.ts";
import { QemuDriver } from "../../src/drivers/qemu/driver.ts";
import { writeNetworkConfig, writeSeed } from "../../src/drivers/qemu/seed.ts";
import { withSlots } from "../../src/drivers/qemu/slots.ts";
import { driverRig, testFolder } from "../support/guest-driver.js";
import { nicSpec, vmConfig, vmTags } from "../support/guest-specs.js";

const record = (more, start) =>
  withSlots({
    tags: vmTags("web"),
    uuid: "u",
    image: { disk: "abc" },
    hardware: { machineType: "pc-i440fx-7.2", cpuModel: "host", accelerator: "kvm", slots: {} },
    disks: [],
    nics: [],
    start: { bootId: "b", size: vmConfig().size, egress: false, ...start },
    ...more,
  });

test("without QEMU, the driver reports an inventory and says what to install", async ({ onTestFinished }) => {
  vi.stubEnv("PATH", testFolder());
  onTestFinished(() => vi.unstubAllEnvs());
  const rig = await driverRig(QemuDriver);
  expect(await rig.driver.inventory()).toEqual({ vms: [], disks: [] });
  await expect(rig.driver.capacity()).rejects.toThrow(/install QEMU|need a Linux host/);
  expect(fs.existsSync(rig.folder)).toBe(false);
});

describe("the command line", () => {
  const userStack = (vm) => commandLine("/vm", vm, []).find((argument) => argument.startsWith("type=user"));

  test("opens the way out only with egress", () => {
    expect(userStack(record({}, { egress: false }))).toContain("restrict=on");
    expect(userStack(record({}, { egress: true }))).toContain("restrict=off");
  });

  test("keeps the management range clear of the vm's Networks", () => {
    expect(userStack(record())).toContain("net=198.19.255.0/24");
    const nics = [{ ...nicSpec("eth0", 2), cidr: "198.0.0.0/8" }];
    expect(userStack(record({ nics }))).toContain("net=100.127.255.0/24");
  });

  test("uses the recorded hardware, and rounds the size up", () => {
    const line = commandLine("/vm", record({}, { size: { cpus: 0.5, memoryBytes: 1e9 } }), []).join(" ");
    expect(line).toContain("-machine type=pc-i440fx-7.2 -accel kvm -cpu host -smp 1 -m 954");
  });
});

test("a device keeps its slot whatever comes and goes, and no two share one", () => {
  const names = fc.shuffledSubarray([..."abcdefghijkl"], { maxLength: 8 });
  const property = fc.property(fc.array(fc.tuple(names, names)), (steps) => {
    let vm = record();
    for (const [disks, nics] of steps) {
      const before = vm.hardware.slots;
      vm = withSlots({ ...vm, disks: disks.map((device) => ({ device })), nics: nics.map((device) => ({ device })) });
      const slots = Object.entries(vm.hardware.slots);
      for (const [key, slot] of slots) expect(slot).toBe(before[key] ?? slot);
      expect(new Set(slots.map(([, slot]) => slot)).size).toBe(5 + disks.length + nics.length);
    }
  });
  fc.assert(property, { seed: 1 });
});

describe("the seed", () => {
  async function seedFor(userData, publicKeys = ["key-1\n"]) {
    const folder = testFolder();
    await writeSeed(folder, vmTags("on"), { userData, publicKeys });
    await writeNetworkConfig(folder, [nicSpec("eth0", 2)]);
    return (name) => fs.readFileSync(path.join(folder, name), "utf8");
  }

  test("means the same to a YAML 1.1 reader", async () => {
    const read = await seedFor(undefined);
    const asCloudInit = (name) => parse(read(`seed/${name}`), { version: "1.1" });
    expect(asCloudInit("meta-data")).toMatchObject({ "local-hostname": "on", "public-keys": ["key-1"] });
    expect(asCloudInit("network-config").ethernets.eth0).toEqual({
      match: { macaddress: "52:54:00:00:00:02" },
      addresses: ["10.1.0.2/24"],
    });
  });

  test("hands cloud-init its user data as written, less a byte order mark", async () => {
    const userData = "#cloud-config\r\nruncmd: ['echo {\"ignition\": 1}']\r\n";
    const read = await seedFor(`\uFEFF${userData}`);
    expect(read("seed/user-data")).toBe(userData);
    expect(read("ignition.json")).not.toContain("runcmd");
  });

  test("hands Ignition its config, with the keys added to core's", async () => {
    const users = [{ name: "core", groups: ["wheel"], sshAuthorizedKeys: ["own", "key-1"] }, { name: "app" }];
    const config = { ignition: { version: "3.4.0" }, storage: { files: [] }, passwd: { users } };
    const written = JSON.stringify(config, null, 2);
    expect((await seedFor(written, []))("ignition.json")).toBe(written);
    const read = await seedFor(written, ["key-1", "key-2"]);
    users[0].sshAuthorizedKeys.push("key-2");
    expect(JSON.parse(read("ignition.json"))).toEqual(config);
    expect(read("seed/user-data")).toBe("");
  });

  test.each(['{"ignition": {"version": "3.0.0"}, secret}', '{"ignition": "secret"}'])(
    "refuses the damaged Ignition config %s without quoting it",
    async (userData) => {
      const { message } = await seedFor(userData).catch((error) => error);
      expect(message).toContain("Ignition");
      expect(message).not.toContain("secret");
    },
  );
});

describe("DHCP", () => {
  const MESSAGE = 42;
  const OPTIONS = MESSAGE + 240;
  const leaseOf = (mac) =>
    mac === "52:54:00:00:00:02" ? { ip: "10.1.0.2", cidr: "10.1.0.0/16", hostname: "web" } : undefined;

  function request(options, lastOfMac = 2) {
    const frame = Buffer.alloc(OPTIONS);
    frame.set([0x08, 0x00, 0x45], 12);
    frame[23] = 17;
    frame.writeUInt16BE(67, 36);
    frame[MESSAGE] = 1;
    frame.set([0x52, 0x54, 0, 0, 0, lastOfMac], MESSAGE + 28);
    frame.set([99, 130, 83, 99], MESSAGE + 236);
    return Buffer.concat([frame, Buffer.from(options)]);
  }

  test.each([
    ["offers to a known NIC", request([53, 1, 1]), 2],
    ["grants its own address", request([53, 1, 3, 50, 4, 10, 1, 0, 2]), 5],
    ["refuses another address", request([53, 1, 3, 50, 4, 10, 1, 0, 9]), 6],
    ["leaves a request to another server alone", request([53, 1, 3, 54, 4, 10, 1, 0, 7]), undefined],
    ["ignores an unknown NIC", request([53, 1, 1], 3), undefined],
  ])("%s", (_name, frame, type) => {
    expect(answerDhcp(frame, leaseOf)?.[OPTIONS + 2]).toBe(type);
  });

  test("no damage to a frame makes it throw, and an answer is never answered", () => {
    const whole = request([53, 1, 3, 50, 4, 10, 1, 0, 2, 0, 0, 0]);
    const place = fc.nat(whole.length);
    const property = fc.property(fc.array(fc.tuple(place, fc.nat(255))), place, (changes, cut) => {
      const frame = Buffer.from(whole);
      for (const [at, byte] of changes) frame[at] = byte;
      for (const damaged of [frame, frame.subarray(0, cut)]) {
        const answer = answerDhcp(damaged, leaseOf);
        expect(answer && answerDhcp(answer, leaseOf)).toBeUndefined();
      }
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});
