// Reaches a guest's TCP ports through the TCP/IP stack inside QEMU, which only the human monitor can steer.
import { once } from "node:events";
import net from "node:net";
import { LOOPBACK } from "./networks.ts";
import type { QemuProcess } from "./process.ts";

const ANSWER_TIMEOUT_MS = 15_000;

interface Ports {
  hostPort: number;
  guestPort: number;
}

export interface Forwarded extends Ports {
  socket: net.Socket;
}

function monitor(qemu: QemuProcess, line: string): Promise<string> {
  return qemu.execute("human-monitor-command", { "command-line": line });
}

/** The stack's forwarding rules and connections. */
async function table(qemu: QemuProcess): Promise<Array<Ports & { state?: string }>> {
  const rows = (await monitor(qemu, "info usernet")).matchAll(/TCP\[(\w+)\]\s+\d+\s+\S+\s+(\d+)\s+\S+\s+(\d+)/g);
  return [...rows].map(([, state, host, guest]) => ({ state, hostPort: Number(host), guestPort: Number(guest) }));
}

/** Connects through a rule that lives only for that moment, so no port stays open to other users. One call at a time. */
export async function forward(qemu: QemuProcess, netdev: string, guestPort: number): Promise<Forwarded> {
  if (!Number.isInteger(guestPort) || guestPort < 1 || guestPort > 65_535) {
    throw new Error(`${guestPort} is not a TCP port`);
  }
  const rules = async (): Promise<Ports[]> =>
    (await table(qemu)).filter((row) => row.state === "HOST_FORWARD" && row.guestPort === guestPort);
  // The monitor reports a failure as text in a successful reply.
  const complaint = await monitor(qemu, `hostfwd_add ${netdev} tcp:${LOOPBACK}:0-:${guestPort}`);
  try {
    const [rule] = await rules();
    if (!rule) throw new Error(`cannot forward to port ${guestPort}: ${complaint.trim()}`);
    const socket = net.connect({ host: LOOPBACK, port: rule.hostPort, noDelay: true, allowHalfOpen: true });
    await once(socket, "connect");
    return { ...rule, socket: socket.on("error", () => {}) };
  } finally {
    // By the time it answers this listing, QEMU's main loop has also accepted the connection.
    for (const { hostPort } of await rules())
      await monitor(qemu, `hostfwd_remove ${netdev} tcp:${LOOPBACK}:${hostPort}`);
  }
}

/** QEMU takes a connection whether or not the guest does. This waits for the guest's own answer. */
export async function accepted(
  qemu: QemuProcess,
  { socket, hostPort, guestPort }: Forwarded,
  timeoutMs: number = ANSWER_TIMEOUT_MS,
): Promise<net.Socket> {
  const state = async (): Promise<string | undefined> =>
    (await table(qemu)).find((row) => row.hostPort === hostPort && row.guestPort === guestPort)?.state;
  try {
    if (!(await qemu.waitFor(async () => (await state()) !== "SYN_SENT", timeoutMs))) {
      throw new Error(`the guest does not answer on port ${guestPort}; it may still be booting (see drover logs)`);
    }
    if ((await state()) === undefined && socket.readableLength === 0) {
      throw new Error(`nothing listens on port ${guestPort} of the guest; it may still be booting (see drover logs)`);
    }
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
