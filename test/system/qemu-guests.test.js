// What real guests see of the QEMU driver, asked from inside them.
import fs from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { MIB } from "../../src/resources/quantity.ts";
import { nextPlacement, transfer } from "../drivers/move-contract.js";
import { guestProcesses, TINY_GUEST } from "../support/guest.js";
import { eventually } from "../support/guest-driver.js";
import { qemuImg, qemuRig } from "../support/guest-images.js";
import { diskSpec, nicSpec, vmConfig, vmTags } from "../support/guest-specs.js";

const KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFakeKeyForATest test";
const LIST_DISKS = "for d in /sys/block/vd*; do echo $(cat $d/serial) $(($(cat $d/size) / 2048)); done";

const booted = (rig, id) => eventually(async () => expect(await rig.logs(id)).toContain("GUEST-READY"));

/** Types a command at the guest's console, and resolves to what it printed. */
async function inGuest(rig, id, command) {
  const console = await rig.driver.openStream(id, { to: "console" });
  console.write(`printf '<%s>\\n' out; ${command}; printf '</%s>\\n' out\n`);
  let seen = "";
  for await (const chunk of console) {
    seen += chunk;
    const output = /<out>(.*)<\/out>/s.exec(seen)?.[1];
    if (output !== undefined) return output.replaceAll("\r", "").trim();
  }
  throw new Error(`the console closed after: ${seen}`);
}

const reaches = async (rig, id, ip) =>
  (await inGuest(rig, id, `ping -c 1 -W 2 ${ip} >/dev/null 2>&1; echo $?`)) === "0";

test("a guest gets its name, keys, user data, disks and ports, and devices plugged in later", async () => {
  const { rig, image } = await qemuRig();
  const [data, later] = [diskSpec("data", 16), diskSpec("a-name-of-over-twenty-letters")];
  const userData = "#!/bin/sh\necho 'secret, \"quoted\" $HOME' >/tmp/mark\nnc -ll -p 7 -e cat\n";
  const config = vmConfig({ disks: [data], nics: [nicSpec("eth0", 2)] });
  const id = await rig.start("web-1", { image, userData, publicKeys: [KEY] }, config);
  await booted(rig, id);
  const ask = (command) => inGuest(rig, id, command);

  expect(await ask("hostname")).toBe("web-1");
  await eventually(async () => expect(await ask("cat /tmp/mark")).toBe('secret, "quoted" $HOME'));
  expect(await ask("cat /seed/meta-data")).toContain(KEY);
  const ignition = JSON.parse(await ask("cat /sys/firmware/qemu_fw_cfg/by_name/opt/com.coreos/config/raw"));
  expect(ignition.passwd.users).toEqual([{ name: "core", sshAuthorizedKeys: [KEY] }]);
  expect(await ask("ip -o -4 addr show eth0")).toContain("10.1.0.2/24");
  expect(await ask(LIST_DISKS)).toMatch(/^drover_boot 8\ndata 16\ndrover_seed/);
  expect(guestProcesses(rig.folder)).toHaveLength(1);
  expect(guestProcesses(rig.folder)[0].args.join(" ")).not.toContain("secret");

  await eventually(async () => expect(await ask("ip -o -4 addr show eth1")).toContain("inet"));
  const streams = await Promise.all([1, 2].map(() => rig.driver.openStream(id, { to: "port", port: 7 })));
  expect(await Promise.all(streams.map((stream, index) => text(stream.end(`hello ${index}`))))).toEqual([
    "hello 0",
    "hello 1",
  ]);

  await expect(rig.driver.openStream(id, { to: "port", port: 22 })).rejects.toThrow("nothing listens on port 22");

  await rig.reopen();
  await rig.driver.ensureDisk(later);
  await rig.driver.attachDisk(id, later);
  await rig.driver.ensureDisk({ ...data, bytes: 48 * MIB });
  await rig.driver.attachNic(id, nicSpec("back", 9, "back", "10.2.0"));
  await eventually(async () => expect(await ask(LIST_DISKS)).toMatch(/data 48.*a-name-of-over-twent 8/s));
  await eventually(async () => expect(await ask("ip -o -4 addr")).toContain("10.2.0.9/24"));

  await rig.driver.detachDisk(id, data.id);
  await rig.driver.detachNic(id, "eth0");
  expect(await ask(`${LIST_DISKS}; ip -o -4 addr`)).not.toMatch(/data|10\.1\.0\.2/);
  const { hardware } = await rig.driver.observeVm(id);
  expect(hardware).toMatchObject({ machineType: expect.stringMatching(/^pc-i440fx-/), slots: { "nic/back": 4 } });

  await rig.driver.stopVm(id, 60_000);
  expect(await rig.logs(id)).toContain("Power down");
  await rig.driver.startVm(id, vmConfig({ disks: [later], nics: [nicSpec("back", 9, "back", "10.2.0")] }));
  expect((await rig.driver.observeVm(id)).hardware).toEqual(hardware);
  expect(guestProcesses(rig.folder)[0].args).toContain(`type=${hardware.machineType}`);
});

test("guests reach their own Network only: not its namesake in another namespace or data folder", async () => {
  const [{ rig }, { rig: otherServer }] = [await qemuRig(), await qemuRig()];
  const boot = { image: TINY_GUEST };
  const start = (on, nics, tags) => on.start("guest", boot, vmConfig({ nics }), vmTags("guest", tags));
  const guests = [
    [rig, await start(rig, [nicSpec("eth0", 2), nicSpec("eth1", 6, "red", "10.2.0")])],
    [rig, await start(rig, [nicSpec("eth0", 3), nicSpec("eth1", 7, "blue", "10.2.0")])],
    [rig, await start(rig, [nicSpec("eth0", 4)], { namespace: "other" })],
    [otherServer, await start(otherServer, [nicSpec("eth0", 5)])],
  ];
  for (const [on, id] of guests) await booted(on, id);
  const [[, first], [, second]] = guests;
  expect(await reaches(rig, first, "10.1.0.3")).toBe(true);
  // Linux would answer for any of its addresses on the shared Network.
  await inGuest(rig, second, "ip link set eth0 down");
  const others = ["10.1.0.4", "10.1.0.5", "10.2.0.7"].map((ip) => `ping -c 1 -W 2 ${ip} &`).join(" ");
  expect((await inGuest(rig, first, `(${others} wait)`)).match(/ 0 packets received/g)).toHaveLength(3);
  expect(await inGuest(rig, first, "ip route")).not.toContain("default");
});

test("a guest's death and its own power-off are reported, also after a restart of the driver", async () => {
  const { rig } = await qemuRig();
  const id = await rig.start("web", { image: TINY_GUEST, userData: "#!/bin/sh\npoweroff -f\n" });
  await rig.reopen();
  process.kill(guestProcesses(rig.folder)[0].pid, "SIGKILL");
  await eventually(() => expect(rig.changes).toEqual([id]));
  expect((await rig.driver.observeVm(id)).running).toBeUndefined();

  await rig.driver.startVm(id, vmConfig());
  await eventually(() => expect(rig.changes).toEqual([id, id]));
  expect(await rig.logs(id)).toContain("Power down");
  expect(guestProcesses(rig.folder)).toEqual([]);
});

test("a QEMU that hangs is seen as running, and can be stopped", async () => {
  const { rig } = await qemuRig();
  const id = await rig.start("web", { image: TINY_GUEST });
  process.kill(guestProcesses(rig.folder)[0].pid, "SIGSTOP");
  expect((await rig.reopen()).vms[0].running).toBeDefined();
  await rig.driver.stopVm(id, 100);
  expect(guestProcesses(rig.folder)).toEqual([]);
});

test("a pid that belongs to another process, or to another folder's guest, is not taken for the vm", async () => {
  const { rig } = await qemuRig();
  const id = await rig.start("web", { image: TINY_GUEST });
  const { rig: copy } = await qemuRig();
  const filter = (file) => !file.endsWith(".sock");
  fs.cpSync(path.join(rig.folder, "vms"), path.join(copy.folder, "vms"), { recursive: true, filter });
  expect((await copy.reopen()).vms[0].running).toBeUndefined();
  fs.writeFileSync(path.join(copy.folder, "vms", id, "qemu.pid"), `${process.pid}\n`);
  expect((await copy.reopen()).vms[0].running).toBeUndefined();
});

test("a start that fails gives QEMU's reason, and a boot disk that has vanished is reported", async () => {
  const { rig, image } = await qemuRig();
  const id = await rig.create("web", { image });
  const bootDisk = path.join(rig.folder, "vms", id, "boot.qcow2");
  fs.writeFileSync(bootDisk, "damaged");
  await expect(rig.driver.startVm(id, vmConfig())).rejects.toThrow(/QEMU did not start.*not in qcow2 format/);
  expect(rig.changes).toEqual([]);
  fs.rmSync(bootDisk);
  expect((await rig.driver.observeVm(id)).bootDisk).toBe("missing");
});

test("the BIOS boots a raw disk", async () => {
  const { rig, imagesFolder } = await qemuRig();
  const sector = Buffer.alloc(MIB);
  const sendToSerialPort = [...Buffer.from("BOOTED")].flatMap((letter) => [0xb0, letter, 0xee]);
  // mov dx, 0x3f8; then mov al, LETTER and out dx, al for each letter; then hlt.
  sector.set([0xba, 0xf8, 0x03, ...sendToSerialPort, 0xf4]);
  sector.writeUInt16BE(0x55aa, 510);
  fs.writeFileSync(path.join(imagesFolder, "bios.img"), sector);
  const id = await rig.start("bios", { image: { disk: "bios.img", firmware: "BIOS" } });
  await eventually(async () => expect(await rig.logs(id)).toContain("BOOTED"));
});

test("a QEMU whose command line the kernel has yet to show is not taken for one that has exited", async () => {
  const { rig, imagesFolder } = await qemuRig();
  fs.writeFileSync(path.join(imagesFolder, "blank.img"), Buffer.alloc(MIB));
  const { readFile } = fs.promises;
  let blankReads = 3;
  const spy = vi
    .spyOn(fs.promises, "readFile")
    .mockImplementation(async (file, ...rest) =>
      /^\/proc\/\d+\/cmdline$/.test(file) && blankReads-- > 0 ? "" : readFile(file, ...rest),
    );
  const id = await rig
    .start("slow", { image: { disk: "blank.img", firmware: "BIOS" } })
    .finally(() => spy.mockRestore());
  expect([blankReads < 0, (await rig.driver.observeVm(id)).running]).toEqual([true, expect.anything()]);
});

test("UEFI boots a qcow2 disk, with variables of the vm's own that move with it", async () => {
  const { rig, imagesFolder } = await qemuRig();
  const partition = path.join(imagesFolder, "partition");
  for (const name of [TINY_GUEST.kernel, TINY_GUEST.initrd]) {
    fs.cpSync(path.join(imagesFolder, name), path.join(partition, name.replace("vmlinuz", "linux.efi")));
  }
  fs.writeFileSync(path.join(partition, "startup.nsh"), `fs0:\\linux.efi initrd=initrd.gz ${TINY_GUEST.cmdline}\r\n`);
  qemuImg("convert", "-O", "qcow2", `fat:${partition}`, path.join(imagesFolder, "uefi.qcow2"));
  const config = vmConfig({ size: { cpus: 1, memoryBytes: 256 * MIB } });
  const id = await rig.create("uefi", { image: { disk: "uefi.qcow2", firmware: "UEFI" } }, config);
  const variables = () => fs.readFileSync(path.join(rig.folder, "vms", id, "uefi-variables.fd"));
  const untouched = variables();
  await rig.driver.startVm(id, config);
  await booted(rig, id);
  expect(await inGuest(rig, id, "ls -d /sys/firmware/efi | cat")).toBe("/sys/firmware/efi");
  expect(variables().equals(untouched)).toBe(false);
  const [{ rig: other }, tags] = [await qemuRig(), nextPlacement((await rig.driver.observeVm(id)).tags)];
  await transfer(rig, other, { tags, config, live: true });
  await other.driver.moves.claim(tags, []);
  expect(await inGuest(other, id, "ls -d /sys/firmware/efi | cat")).toBe("/sys/firmware/efi");
  expect(fs.readFileSync(path.join(other.folder, "vms", id, "uefi-variables.fd")).equals(variables())).toBe(true);
});
