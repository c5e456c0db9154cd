// The ways into a guest: its serial log and its TCP ports. The console is a plain socket.
import { once } from "node:events";
import fs from "node:fs/promises";
import net from "node:net";
import path from "node:path";
import { Duplex } from "node:stream";
import { MIB } from "../../resources/quantity.ts";
import { unlessMissing, withFile, writeDurably } from "./files.ts";
import { LOOPBACK } from "./networks.ts";
import type { QemuProcess } from "./process.ts";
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

/** Connects through a forwarding rule that lives only for that moment, so no port stays open to other local users. */
export async function openPort(qemu: QemuProcess, netdev: string, port: number): Promise<Duplex> {
  if (!Number.isInteger(port) || port < 1 || port > 65_535) throw new Error(`${port} is not a TCP port`);
  const monitor = (line: string): Promise<string> => qemu.execute("human-monitor-command", { "command-line": line });
  const rules = async (): Promise<Array<{ from: number; to: number }>> =>
    [...(await monitor("info usernet")).matchAll(/HOST_FORWARD\]\s+\d+\s+\S+\s+(\d+)\s+\S+\s+(\d+)/g)].map(
      ([, from, to]) => ({ from: Number(from), to: Number(to) }),
    );
  // The monitor reports a failure as text in a successful reply.
  const complaint = await monitor(`hostfwd_add ${netdev} tcp:${LOOPBACK}:0-:${port}`);
  try {
    const rule = (await rules()).find(({ to }) => to === port);
    if (!rule) throw new Error(`cannot forward to port ${port}: ${complaint.trim()}`);
    const socket = net.connect({ host: LOOPBACK, port: rule.from, noDelay: true, allowHalfOpen: true });
    await once(socket, "connect");
    return socket.on("error", () => {});
  } finally {
    // By the time it answers this listing, QEMU's main loop has also accepted the connection.
    for (const { from } of await rules()) await monitor(`hostfwd_remove ${netdev} tcp:${LOOPBACK}:${from}`);
  }
}
