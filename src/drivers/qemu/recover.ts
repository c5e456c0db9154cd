// QEMU can halt a guest and stay up, which from outside would look like a running vm for ever.
import { type Clock, sleep } from "../../runtime/clock.ts";
import type { QemuProcess } from "./process.ts";

const RETRY_WRITE_MS = 5000;

/** Call when the guest may have halted. One that an operator paused is left alone. */
export async function recoverIfHalted(
  qemu: QemuProcess,
  clock: Clock,
  warn: (message: string) => void,
  mayRun: () => boolean,
): Promise<void> {
  const { status } = await qemu.execute<{ status: string }>("query-status");
  if (status === "io-error") {
    // The write that failed is kept, and tried again. If there is still no room, QEMU halts again.
    warn("a guest is paused until the host's disk has room");
    await sleep(clock, RETRY_WRITE_MS);
    if (mayRun()) await qemu.execute("cont");
  } else if (status === "internal-error") {
    warn("QEMU cannot go on with a guest, so it is ended");
    await qemu.kill();
  }
}
