// Disk files. Headers are read here because qemu-img, left to guess a format, opens whatever files an image names.
import fs from "node:fs/promises";
import { flushToDisk, PRIVATE_FILE, withFile } from "../../runtime/durable-file.ts";
import { unlessMissing } from "./files.ts";
import { QEMU_IMG, run } from "./programs.ts";

const COPY_TIMEOUT_MS = 3_600_000;
const SECTOR_BYTES = 512;
const QCOW2_MAGIC = "QFI\xfb";
const OFFSETS = { version: 4, backingFile: 8, size: 24, encryption: 32, incompatibleFeatures: 72 };
const EXTERNAL_DATA_FILE = 0b100n;

/** Formats that would pass for a raw disk and then not boot. */
const MISTAKEN_FOR_RAW = {
  "\x1f\x8b\x08": "gzip",
  "\xfd7zXZ": "xz",
  "\x28\xb5\x2f\xfd": "zstd",
  BZh: "bzip2",
  "PK\x03\x04": "zip",
  KDMV: "VMDK",
  "# Disk DescriptorFile": "VMDK",
  vhdxfile: "VHDX",
  conectix: "VHD",
  "<<< ": "VDI",
  "QED\0": "QED",
  "version https://git-lfs": "Git LFS pointer",
};

export interface BaseDisk {
  format: "qcow2" | "raw";
  bytes: number;
}

function readHeader(file: string): Promise<Buffer> {
  return withFile(file, "r", async (handle) => (await handle.read(Buffer.alloc(SECTOR_BYTES))).buffer);
}

export function wholeSectors(bytes: number): number {
  return Math.ceil(bytes / SECTOR_BYTES) * SECTOR_BYTES;
}

/** The size that a guest sees, or undefined if the file is gone. Works while QEMU has the disk. */
export async function virtualBytes(file: string): Promise<number | undefined> {
  const header = await unlessMissing(readHeader(file));
  return header && Number(header.readBigUInt64BE(OFFSETS.size));
}

/** Rejects an image that is unfit to boot from, above all one that would show its guest another file of the host. */
export async function inspectBase(
  file: string,
  shownAs: string,
  { isOverlay = false }: { isOverlay?: boolean } = {},
): Promise<BaseDisk> {
  const header = await readHeader(file);
  const start = header.toString("latin1");
  const refuse = (fault: string): never => {
    throw new Error(`${shownAs} ${fault}; a disk must be one self-contained qcow2 or raw file`);
  };
  if (!start.startsWith(QCOW2_MAGIC)) {
    const other = Object.entries(MISTAKEN_FOR_RAW).find(([magic]) => start.startsWith(magic));
    if (other) refuse(`is a ${other[1]} file`);
    return { format: "raw", bytes: (await fs.stat(file)).size };
  }
  const version = header.readUInt32BE(OFFSETS.version);
  if (version !== 2 && version !== 3) refuse(`is in version ${version} of the qcow format`);
  if (!isOverlay && header.readBigUInt64BE(OFFSETS.backingFile) !== 0n) refuse("has a backing file");
  if (header.readUInt32BE(OFFSETS.encryption) !== 0) refuse("is encrypted");
  if (version === 3 && header.readBigUInt64BE(OFFSETS.incompatibleFeatures) & EXTERNAL_DATA_FILE) {
    refuse("has an external data file");
  }
  const bytes = Number(header.readBigUInt64BE(OFFSETS.size));
  if (!Number.isSafeInteger(bytes)) refuse("has a damaged header");
  return { format: "qcow2", bytes };
}

/** Makes an empty disk, or an overlay on a base whose path is relative to the new file. */
export async function createDisk(file: string, bytes: number, base?: BaseDisk & { path: string }): Promise<void> {
  const backing = base ? ["-b", base.path, "-F", base.format] : [];
  const size = wholeSectors(Math.max(bytes, base?.bytes ?? 0));
  await run(QEMU_IMG, ["create", "-q", "-f", "qcow2", ...backing, file, `${size}`]);
  await fs.chmod(file, PRIVATE_FILE);
  await flushToDisk(file);
}

/** Makes a disk that starts with all that the base holds. */
export async function copyDisk(file: string, bytes: number, base: BaseDisk & { path: string }): Promise<void> {
  await createDisk(file, bytes);
  const formats = ["-f", base.format, "-O", "qcow2"];
  await run(QEMU_IMG, ["convert", "-q", "-n", "--target-is-zero", ...formats, base.path, file], COPY_TIMEOUT_MS);
  await flushToDisk(file);
}

/** Grows a disk that no running vm has. */
export async function growDisk(file: string, bytes: number): Promise<void> {
  await run(QEMU_IMG, ["resize", "-q", "-f", "qcow2", file, `${wholeSectors(bytes)}`]);
}
