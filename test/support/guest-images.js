import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { QemuDriver } from "../../src/drivers/qemu/driver.ts";
import { TINY_GUEST, tinyGuestFolder } from "./guest.js";
import { driverRig, testFolder } from "./guest-driver.js";

export const qemuImg = (...args) => execFileSync("qemu-img", args, { stdio: "pipe" });

/** A QEMU driver with an images folder of its own. `image` is the tiny guest with an empty boot disk. */
export async function qemuRig(options) {
  const imagesFolder = testFolder();
  const tinyGuest = tinyGuestFolder();
  for (const name of [TINY_GUEST.kernel, TINY_GUEST.initrd]) {
    fs.copyFileSync(path.join(tinyGuest, name), path.join(imagesFolder, name));
  }
  qemuImg("create", "-f", "qcow2", path.join(imagesFolder, "empty.qcow2"), "8M");
  const rig = await driverRig(QemuDriver, { imagesFolder, ...options });
  return { rig, imagesFolder, image: { ...TINY_GUEST, disk: "empty.qcow2", firmware: "BIOS" } };
}
