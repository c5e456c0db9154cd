// What was done to a guest behind the driver's back, and by whom, as far as QEMU and the kernel tell.
import fs from "node:fs/promises";
import path from "node:path";
import type { Environment } from "../../runtime/environment.ts";
import { messageOf } from "../../runtime/log.ts";
import { WorkQueue } from "../../runtime/work-queue.ts";
import type { Ending, RunningVm } from "../driver.ts";
import { unlessMissing } from "./files.ts";
import type { QemuProcess } from "./process.ts";
import { VM_FILES } from "./record.ts";

const PATROL_EVERY_MS = 2000;
const STATUS_TIMEOUT_MS = 2000;

/** A process that a debugger holds is in state `t`, and is left to the debugger. */
async function isFrozen(pid: number): Promise<boolean> {
  return /^State:\tT/m.test((await unlessMissing(fs.readFile(`/proc/${pid}/status`, "utf8"))) ?? "");
}

/** The states that a migration or a full disk causes have names of their own, and are no halts. */
export async function haltOf(qemu: QemuProcess | undefined): Promise<RunningVm["halted"]> {
  if (!qemu) return undefined;
  if (await isFrozen(qemu.pid)) return "Frozen";
  const reply = await qemu.execute<{ status: string }>("query-status", {}, STATUS_TIMEOUT_MS).catch(() => undefined);
  return reply?.status === "paused" ? "Paused" : undefined;
}

export async function thaw(qemu: QemuProcess): Promise<void> {
  if (await isFrozen(qemu.pid)) process.kill(qemu.pid, "SIGCONT");
  if ((await haltOf(qemu)) === "Paused") await qemu.execute("cont");
}

/** From the reason in QEMU's SHUTDOWN event. After SIGKILL or a crash there is none, and nobody knows the sender. */
export async function endingOf(folder: string, reason: unknown): Promise<Ending | undefined> {
  if (reason === "guest-shutdown") return { how: "poweredOff", by: "the guest" };
  if (reason === "host-qmp-quit") return { how: "killed", by: "a QMP client" };
  if (reason !== "host-signal") return undefined;
  const log = (await unlessMissing(fs.readFile(path.join(folder, VM_FILES.errors), "utf8"))) ?? "";
  // Only the program's name is taken, since its arguments may hold anything.
  const [, signal, pid, program] = /terminating on signal (\d+) from pid (\d+) \(([^\s)]*)/.exec(log) ?? [];
  const name = /^[-\w.]{1,32}$/.exec(path.basename(program ?? ""))?.[0];
  return { how: "killed", by: pid && `${name ?? "a process"} (pid ${pid}), with signal ${signal}` };
}

/** A running guest, and the disk files that it has open. */
export interface Beat {
  pid: number;
  files: string[];
}

/**
 * Notices the two things that QEMU cannot announce: that it was stopped by a signal, and that a file was deleted.
 * SIGCHLD tells of the first only for this process's own children, and inotify would wake on each write to a disk.
 */
export class Patrol {
  readonly #beats = new Map<string, { beat(): Beat; seen: string }>();
  readonly #onChange: (vmId: string) => void;
  readonly #queue: WorkQueue<"round">;
  readonly #wake = (): void => this.#queue.add("round");

  constructor(environment: Environment, onChange: (vmId: string) => void) {
    this.#onChange = onChange;
    this.#queue = new WorkQueue<"round">(environment, {
      handle: () => this.#round(),
      onError: (_, error) => environment.log.warn({ cause: messageOf(error) }, "cannot check on the guests"),
      firstRetryMs: PATROL_EVERY_MS,
    });
  }

  add(vmId: string, beat: () => Beat): void {
    if (this.#beats.size === 0) {
      process.on("SIGCHLD", this.#wake);
      this.#queue.addAfter("round", PATROL_EVERY_MS);
    }
    this.#beats.set(vmId, { beat, seen: "" });
  }

  remove(vmId: string): void {
    if (this.#beats.delete(vmId) && this.#beats.size === 0) process.off("SIGCHLD", this.#wake);
  }

  async #round(): Promise<void> {
    for (const [vmId, entry] of this.#beats) {
      const { pid, files } = entry.beat();
      const amiss = (await isFrozen(pid)) ? ["frozen"] : [];
      for (const file of files) if (!(await unlessMissing(fs.stat(file)))) amiss.push(file);
      const seen = amiss.join();
      // A guest may have been thawed and frozen again since the last round.
      if (seen !== entry.seen || amiss[0] === "frozen") this.#onChange(vmId);
      entry.seen = seen;
    }
    if (this.#beats.size > 0) this.#queue.addAfter("round", PATROL_EVERY_MS);
  }
}
