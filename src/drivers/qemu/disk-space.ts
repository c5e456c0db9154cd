import fs from "node:fs/promises";
import path from "node:path";
import { unlessMissing } from "./files.ts";

/** Of the file system that holds the folder, or will once it has been made. */
export async function diskSpaceAt(folder: string): Promise<{ totalBytes: number; freeBytes: number }> {
  const stats = await unlessMissing(fs.statfs(folder));
  if (!stats) return diskSpaceAt(path.dirname(folder));
  return { totalBytes: stats.blocks * stats.bsize, freeBytes: stats.bavail * stats.bsize };
}
