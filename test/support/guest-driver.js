import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { environment, neverAborted, vmConfig, vmTags } from "./guest-specs.js";

export const eventually = (probe) => vi.waitFor(probe, { timeout: 90_000, interval: 100 });

/** A folder that is removed when the test ends. */
export function testFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "drover-driver-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A driver whose vms are stopped when the test ends. `reopen` stands for a restart of the server. */
export async function driverRig(Driver, options = {}) {
  // Too long for a socket's address, and full of what QEMU's options give a meaning to.
  const folder = options.folder ?? path.join(testFolder(), `a,file=b c:${"long".repeat(30)}`, "driver");
  const rig = {
    folder,
    changes: [],
    async reopen() {
      await rig.driver?.close();
      rig.driver = new Driver({ environment, ...options, folder });
      rig.driver.onChange((id) => rig.changes.push(id));
      return rig.driver.inventory();
    },
    async create(name, boot, config = vmConfig(), tags = vmTags(name)) {
      for (const disk of config.disks) await rig.driver.ensureDisk(disk);
      await rig.driver.createVm(tags, { publicKeys: [], ...boot }, config, () => neverAborted);
      return tags.id;
    },
    async start(name, boot, config = vmConfig(), tags = vmTags(name)) {
      await rig.driver.startVm(await rig.create(name, boot, config, tags), config);
      return tags.id;
    },
    logs: async (id) => text(await rig.driver.openStream(id, { to: "logs" })),
  };
  await rig.reopen();
  onTestFinished(async () => {
    for (const { tags } of (await rig.driver.inventory()).vms) await rig.driver.stopVm(tags.id, 0);
    await rig.driver.close();
  });
  return rig;
}
