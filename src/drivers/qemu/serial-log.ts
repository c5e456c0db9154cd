// What a guest has written to its serial port.
import fs from "node:fs/promises";
import path from "node:path";
import { Duplex } from "node:stream";
import { MIB } from "../../resources/quantity.ts";
import { withFile, writeDurably } from "../../runtime/durable-file.ts";
import { unlessMissing } from "./files.ts";
import { VM_FILES } from "./record.ts";

const SERIAL_LOG_BYTES = 4 * MIB;

async function tailOf(file: string): Promise<Buffer> {
  const tail = withFile(file, "r", async (handle) => {
    const { size } = await handle.stat();
    const length = Math.min(size, SERIAL_LOG_BYTES);
    const { buffer, bytesRead } = await handle.read({ buffer: Buffer.alloc(length), position: size - length });
    return buffer.subarray(0, bytesRead);
  });
  return (await unlessMissing(tail)) ?? Buffer.alloc(0);
}

export async function openSerialLog(vmFolder: string): Promise<Duplex> {
  const names = [VM_FILES.olderSerialLog, VM_FILES.serialLog];
  const text = Buffer.concat(await Promise.all(names.map((name) => tailOf(path.join(vmFolder, name)))));
  const stream = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done(), allowHalfOpen: false });
  stream.push(text);
  stream.push(null);
  return stream;
}

/** Keeps a talkative guest from filling the host's disk. QEMU appends, so the file can be emptied under it. */
export async function trimSerialLog(vmFolder: string): Promise<void> {
  const file = path.join(vmFolder, VM_FILES.serialLog);
  if (((await unlessMissing(fs.stat(file)))?.size ?? 0) <= SERIAL_LOG_BYTES) return;
  const tail = await tailOf(file);
  await fs.truncate(file);
  await writeDurably(path.join(vmFolder, VM_FILES.olderSerialLog), tail);
}
