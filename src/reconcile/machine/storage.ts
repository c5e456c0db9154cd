// What a volume's class and image add to its disk.

import { specOf } from "../../resources/kind.ts";
import { QEMU_DRIVER } from "../../resources/kinds/machine-pool.ts";
import { Volume, VolumeClass } from "../../resources/registry.ts";
import type { DiskSpec } from "../../resources/vm.ts";
import { DATA_FOLDER, type Pool } from "../../scheduler/constraints.ts";
import type { View } from "../../store/view.ts";
import { grantedBytes } from "../capacity.ts";
import { Hosts, type StoredMachine, type StoredVolume } from "../tables.ts";
import { imageOf, lookUp } from "./inputs.ts";

interface Storage {
  disk: Pick<DiskSpec, "folder" | "image" | "limits">;
  fixedSize?: boolean;
}

const PLAIN: Storage = { disk: {} };

/** The drivers whose vms run on hosts of ours, or stand for such. */
export function isOnHosts(driver: string): boolean {
  return driver === QEMU_DRIVER || driver === "simulated";
}

/** Undefined while something is missing that the disk has to be made from. */
export function storageOf(
  view: View,
  machine: StoredMachine,
  volume: StoredVolume,
  driver: string | undefined,
  waits: string[],
): Storage | undefined {
  const spec = specOf(Volume, volume);
  if (spec.class === undefined && spec.image === undefined) return PLAIN;
  if (driver && !isOnHosts(driver)) {
    waits.push(`Volume ${volume.metadata.name} has a class or an image, which a ${driver} pool cannot give it`);
    return volume.internal?.disk && PLAIN;
  }
  const isMade = volume.internal?.disk?.bytes !== undefined;
  const missing: string[] = [];
  const image = spec.image === undefined ? undefined : imageOf(view, machine, spec.image, isMade ? [] : missing);
  const volumeClass = spec.class === undefined ? undefined : lookUp(view, machine, VolumeClass, spec.class, missing);
  waits.push(...missing.filter((wait) => !waits.includes(wait)));
  if (missing.length > 0 && !isMade) return undefined;
  const { folder, iops, throughput, fixedSize } = volumeClass ?? {};
  return { disk: { folder, image, limits: iops || throughput ? { iops, throughput } : undefined }, fixedSize };
}

/** Whether the volume asks for more than its disk has, and may not. The reason is added to `waits`. */
export function isOutgrown(volume: StoredVolume, { fixedSize }: Storage, waits: string[]): boolean {
  const held = grantedBytes(volume.internal?.disk);
  if (!fixedSize || held === 0 || specOf(Volume, volume).size <= held) return false;
  waits.push(`Volume ${volume.metadata.name} cannot grow, since VolumeClass ${volume.spec.class} has fixedSize`);
  return true;
}

/** The folder that a host must have to make the disk. Undefined if any driver can make it. */
export function folderFor({ folder, image, limits }: Storage["disk"]): string | undefined {
  return folder ?? (image || limits ? DATA_FOLDER : undefined);
}

export function foldersAt(view: View, host: string, driver: string): Pool["folders"] {
  if (driver === "simulated") return undefined;
  const named = view.get(Hosts, host)?.drivers[driver]?.capacity?.folders;
  // A cloud reports none, and neither does an agent that is too old to fill or limit a disk.
  return named ? [DATA_FOLDER, ...named] : [];
}
