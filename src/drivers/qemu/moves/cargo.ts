// What the two hosts of a move agree on. The receiver checks it all, since it comes from another computer.
import path from "node:path";
import * as z from "zod";
import { hardware } from "../../../resources/kinds/machine.ts";
import { deviceId } from "../devices.ts";
import { diskFile } from "../disks.ts";
import type { Layout } from "../files.ts";
import { VM_FILES, type VmRecord } from "../record.ts";
import { slotOf } from "../slots.ts";

export const BOOT = "boot";

const digest = z.string().regex(/^[0-9a-f]{64}$/);

const TRAVELLING = [VM_FILES.ignition, VM_FILES.uefiVariables, VM_FILES.serialLog];
const SEED_FILE = new RegExp(`^${VM_FILES.seed}/[a-z-]+$`);

/** The small files of a vm's folder, in base64. */
export const smallFiles = z.record(
  z.string().refine((name) => TRAVELLING.includes(name) || SEED_FILE.test(name)),
  z.string(),
);

export const offer = z.object({
  live: z.boolean(),
  uuid: z.guid(),
  bootId: z.string().optional(),
  image: z.object({ disk: digest, kernel: digest, initrd: digest }).partial(),
  hostname: z.string().max(63).optional(),
  cmdline: z.string().optional(),
  hardware: hardware.extend({ cpuModel: z.string().regex(/^[\w.-]+$/) }),
  /** The size that the guest sees of each disk, by its id or as BOOT. */
  sizes: z.record(z.string(), z.int().positive()),
  /** The room that those disks take up. */
  usedBytes: z.number(),
  /** The same for each. */
  used: z.record(z.string(), z.number()).default({}),
  files: smallFiles,
});
export type Offer = z.output<typeof offer>;

/** The file of each disk that travels, by its id or as BOOT. */
export function diskFilesOf(layout: Layout, { tags, image, transit }: VmRecord): Map<string, string> {
  const files = new Map(transit?.disks.map((id) => [id, diskFile(layout, id)]));
  return image.disk ? files.set(BOOT, path.join(layout.path("vms", tags.id), VM_FILES.bootDisk)) : files;
}

/** QEMU's names for the disks that the guest can write to. */
export function nodesOf(record: VmRecord): string[] {
  const slots = record.disks.map(({ device }) => slotOf(record, `disk/${device}`));
  return [...(record.image.disk ? [slotOf(record, "boot")] : []), ...slots].map(deviceId);
}

/** Sockets in the vm's folder, by which QEMU's two streams reach the driver. */
export const SOCKETS = { disks: "move-disks.sock", memory: "move-memory.sock" };
export type Tunnel = keyof typeof SOCKETS;
