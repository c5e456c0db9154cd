// Disks other than boot disks: a folder each, with the data and its tags.

import path from "node:path";
import { formatBytes, MIB } from "../../resources/quantity.ts";
import type { DiskSpec, Tags } from "../../resources/vm.ts";
import { flushToDisk, writeDurably } from "../../runtime/durable-file.ts";
import type { ObservedDisk } from "../driver.ts";
import { DATA_FILE, type Layout, readJson } from "./files.ts";
import { type BaseDisk, copyDisk, createDisk, virtualBytes, wholeSectors } from "./qcow2.ts";

const DISK_FILES = { data: DATA_FILE, tags: "tags.json" };

export function diskFile(layout: Layout, id: string): string {
  return path.join(layout.path("disks", id), DISK_FILES.data);
}

export function readDisk(layout: Layout, id: string): Promise<ObservedDisk | undefined> {
  return readDiskIn(layout.path("disks", id));
}

export async function readDiskIn(folder: string): Promise<ObservedDisk | undefined> {
  const [dataFile, tagsFile] = [path.join(folder, DISK_FILES.data), path.join(folder, DISK_FILES.tags)];
  const bytes = await virtualBytes(dataFile);
  if (bytes === undefined) return undefined;
  const tags = await readJson<Tags>(tagsFile);
  if (tags) return { tags, bytes };
  if ((await virtualBytes(dataFile)) === undefined) return undefined;
  throw new Error(`${tagsFile} is missing, though its disk is there`);
}

/** With a base, the disk is a whole copy of it, so that it outlives the image and moves like any other. */
export async function makeDisk(layout: Layout, disk: DiskSpec, base?: BaseDisk & { path: string }): Promise<void> {
  const { id, namespace, name, pool, bytes } = disk;
  if (base && base.bytes > wholeSectors(bytes))
    throw new Error(
      `Volume ${name} needs a size of at least ${formatBytes(Math.ceil(base.bytes / MIB) * MIB)} for its image`,
    );
  // The tags may have outlived a data file that someone deleted.
  await layout.discard(layout.path("disks", id));
  await layout.create(layout.path("disks", id), async (folder) => {
    const file = await layout.placeData(folder, id, disk.folder);
    await (base ? copyDisk(file, bytes, { ...base, path: path.resolve(folder, base.path) }) : createDisk(file, bytes));
    await flushToDisk(path.dirname(file));
    await writeDurably(path.join(folder, DISK_FILES.tags), JSON.stringify({ id, namespace, name, pool }, null, 2));
  });
}

export async function retagDisk(layout: Layout, { id, pool }: Tags): Promise<void> {
  const file = path.join(layout.path("disks", id), DISK_FILES.tags);
  const tags = await readJson<Tags>(file);
  if (tags && tags.pool !== pool) await writeDurably(file, JSON.stringify({ ...tags, pool }, null, 2));
}
