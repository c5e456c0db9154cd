// Writes that survive a crash whole or not at all, to files that only their owner can read.
import fs from "node:fs/promises";
import path from "node:path";

export const PRIVATE_FILE = 0o600;

export async function withFile<T>(
  file: string,
  flags: string | number,
  use: (handle: fs.FileHandle) => Promise<T>,
): Promise<T> {
  const handle = await fs.open(file, flags, PRIVATE_FILE);
  try {
    return await use(handle);
  } finally {
    await handle.close();
  }
}

export function flushToDisk(fileOrFolder: string): Promise<void> {
  return withFile(fileOrFolder, "r", (handle) => handle.sync());
}

export async function moveDurably(from: string, to: string): Promise<void> {
  await fs.rename(from, to);
  await Promise.all([from, to].map((file) => flushToDisk(path.dirname(file))));
}

export async function writeDurably(file: string, content: string | Buffer): Promise<void> {
  await fs.writeFile(`${file}.new`, content, { mode: PRIVATE_FILE, flush: true });
  await moveDurably(`${file}.new`, file);
}
