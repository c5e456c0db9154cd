import fs from "node:fs/promises";
import path from "node:path";
import type { BootSpec, Hardware, VmConfig, VmTags } from "../../resources/vm.ts";
import { writeDurably } from "../../runtime/durable-file.ts";
import { findUefi } from "./host.ts";
import type { StoredImage } from "./image-store.ts";
import { createDisk } from "./qcow2.ts";
import { VM_FILES, writeRecord } from "./record.ts";
import { writeSeed } from "./seed.ts";
import { withSlots } from "./slots.ts";

interface NewVm {
  tags: VmTags;
  boot: BootSpec;
  config: VmConfig;
  stored: StoredImage;
  uuid: string;
  hardware: Hardware;
}

/** Fills an empty folder with all that a vm needs to start. */
export async function fillVmFolder(
  folder: string,
  { tags, boot, config, stored, uuid, hardware }: NewVm,
): Promise<void> {
  await writeSeed(folder, tags, boot);
  await writeDurably(path.join(folder, VM_FILES.serialLog), "");
  if (stored.base) await createDisk(path.join(folder, VM_FILES.bootDisk), config.bootDiskBytes ?? 0, stored.base);
  const uefi = boot.image?.firmware === "UEFI" ? await findUefi() : undefined;
  if (uefi) await writeDurably(path.join(folder, VM_FILES.uefiVariables), await fs.readFile(uefi.variables));
  const image = { image: stored.digests, cmdline: boot.image?.cmdline, uefi: uefi?.code, hostname: boot.hostname };
  await writeRecord(folder, withSlots({ tags, uuid, ...image, hardware, disks: [], nics: config.nics }));
}
