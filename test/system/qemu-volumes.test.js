// Volumes in a host's folder, made from an image and with limits, under the real QEMU.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { connectIn } from "../../src/drivers/qemu/qmp.ts";
import { MIB } from "../../src/resources/quantity.ts";
import { nextPlacement, transfer } from "../drivers/move-contract.js";
import { eventually, testFolder } from "../support/guest-driver.js";
import { qemuImg, qemuRig } from "../support/guest-images.js";
import { diskSpec, vmConfig, vmTags } from "../support/guest-specs.js";

/** A boot sector that writes "!" to the serial port and halts: mov dx,0x3f8; mov al,33; out dx,al; cli; hlt. */
const BOOT_SECTOR = Buffer.concat(
  [Buffer.from("baf803b021eefaf4", "hex"), Buffer.alloc(502), Buffer.from("55aa", "hex")],
  MIB,
);
const image = { disk: "root.raw", firmware: "BIOS" };

async function host() {
  const folder = testFolder();
  const { rig, imagesFolder } = await qemuRig({ volumeFolders: new Map([["fast", folder]]) });
  const original = path.join(imagesFolder, image.disk);
  fs.writeFileSync(original, BOOT_SECTOR);
  return {
    rig,
    driver: rig.driver,
    original,
    files: () => fs.readdirSync(folder).map((name) => path.join(folder, name)),
  };
}

/** As QEMU itself tells it. */
async function limitsIn(rig, id) {
  const socket = await connectIn(path.join(rig.folder, "vms", id), "operator.sock");
  socket.write('{"execute":"qmp_capabilities"}{"execute":"query-block"}');
  let text = "";
  for await (const chunk of socket) {
    text += chunk;
    const reply = /^\{"return": \[.*\n/m.exec(text.replaceAll("\r", ""));
    if (!reply) continue;
    const { iops, bps } = JSON.parse(reply[0]).return.find(({ inserted }) => inserted.drv === "qcow2").inserted;
    return { iops, bps };
  }
}

test("a guest boots a root volume in a folder, which keeps its data and takes its limits through moves", async () => {
  const hosts = [await host(), await host(), await host()];
  const root = { ...diskSpec("root"), folder: "fast", image, limits: { iops: 500, throughput: MIB } };
  const config = vmConfig({ disks: [root, diskSpec("data")] });
  let tags = vmTags("web");
  const id = await hosts[0].rig.start("web", { image, fromVolume: true }, config, tags);
  await eventually(async () => expect(await hosts[0].rig.logs(id)).toContain("!"));
  await hosts[0].driver.attachDisk(id, root);
  expect(await limitsIn(hosts[0].rig, id)).toEqual({ iops: 500, bps: MIB });

  for (const [from, to, live] of [
    [hosts[0], hosts[1], true],
    [hosts[1], hosts[2], false],
  ]) {
    tags = nextPlacement(tags);
    await transfer(from.rig, to.rig, { tags, config, live });
    await to.driver.moves.claim(tags, config.disks);
    await to.driver.startVm(id, config);
    // That is what makes the agent set them again.
    expect((await to.driver.observeVm(id)).running.disks[0].limits).toBeUndefined();
    await to.driver.attachDisk(id, { ...root, limits: { iops: 70 } });
    expect(await limitsIn(to.rig, id)).toEqual({ iops: 70, bps: 0 });
    await from.driver.stopVm(id, 0);
    await from.driver.removeDisk(root.id, { trash: false });
    expect([from.files().length, to.files().length]).toEqual([0, 1]);
    qemuImg("compare", "-U", to.original, to.files()[0]);
  }
});

test("a volume stays in its folder while it is in the trash, and leaves it when purged", async () => {
  const { driver, files, original } = await host();
  const disk = { ...diskSpec("data"), folder: "fast", image };
  await driver.ensureDisk(disk);
  await driver.removeDisk(disk.id, { trash: true });
  await driver.sweep([]);
  await driver.trash.restore({ id: disk.id, sort: "disk" });
  await driver.ensureDisk({ ...disk, bytes: 16 * MIB });
  expect(await driver.observeDisk(disk.id)).toMatchObject({ bytes: 16 * MIB });
  qemuImg("compare", original, ...files());
  await driver.removeDisk(disk.id, { trash: true });
  await driver.trash.purge({ id: disk.id });
  expect(files()).toEqual([]);
});

test("a folder that the host does not offer, or a size below the image's, makes nothing", async () => {
  const { driver, files } = await host();
  await expect(driver.ensureDisk({ ...diskSpec("a"), folder: "etc" })).rejects.toThrow("--volume-folder etc=DIR");
  await expect(driver.ensureDisk({ ...diskSpec("b", 0.5), folder: "fast", image })).rejects.toThrow("at least 1Mi");
  expect([files(), (await driver.inventory()).disks]).toEqual([[], []]);
});
