// One QEMU process, whether this server started it or an earlier one did.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs/promises";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { type Clock, sleep } from "../../runtime/clock.ts";
import { withFile } from "../../runtime/durable-file.ts";
import { messageOf } from "../../runtime/log.ts";
import { unlessMissing } from "./files.ts";
import { QEMU } from "./programs.ts";
import { connectIn, Qmp } from "./qmp.ts";
import { VM_FILES } from "./record.ts";

const POLL_MS = 20;
const SLOWEST_POLL_MS = 1000;
const COMMAND_TIMEOUT_MS = 30_000;
const QUIT_TIMEOUT_MS = 5000;

/** What tells a vm's process from another that was given the same pid later. */
export interface ProcessIdentity {
  pid: number;
  folder: string;
  uuid: string;
}

export interface ProcessListener {
  onEvent(event: string, data?: Record<string, unknown>): void;
  onExit(): void;
}

function commandLineOf(pid: number): Promise<string | undefined> {
  return unlessMissing(fs.readFile(`/proc/${pid}/cmdline`, "utf8"));
}

async function isRunning({ pid, folder, uuid }: ProcessIdentity): Promise<boolean> {
  const commandLine = await commandLineOf(pid);
  if (!commandLine?.includes(`\0-uuid\0${uuid}\0`)) return false;
  // A copy of the data folder has the same pid and uuid, but it is not the folder that the process runs in.
  const [its, ours] = await Promise.all([`/proc/${pid}/cwd`, folder].map((place) => unlessMissing(fs.stat(place))));
  return its !== undefined && (!ours || (its.ino === ours.ino && its.dev === ours.dev));
}

/** A process loses its command line before it lets go of its files, and so of their locks. */
async function isStillExiting(pid: number): Promise<boolean> {
  const status = await unlessMissing(fs.readFile(`/proc/${pid}/status`, "utf8"));
  if (status === undefined || /^VmSize:/m.test(status) || !/^Name:\tqemu/m.test(status)) return false;
  return !/^State:\tZ/m.test(status) || !/^Threads:\t1$/m.test(status);
}

export async function findProcess(folder: string, uuid: string): Promise<ProcessIdentity | undefined> {
  const pid = Number(await unlessMissing(fs.readFile(path.join(folder, VM_FILES.pid), "utf8")));
  return pid > 0 && (await isRunning({ pid, folder, uuid })) ? { pid, folder, uuid } : undefined;
}

/** Starts QEMU in a session of its own, where neither the server's death nor a Ctrl-C reaches it. */
export function launch(folder: string, uuid: string, args: string[]): Promise<ProcessIdentity> {
  return withFile(path.join(folder, VM_FILES.errors), "w", async ({ fd }) => {
    const child = spawn(QEMU, args, { cwd: folder, detached: true, stdio: ["ignore", "ignore", fd] });
    await once(child, "spawn");
    const pid = child.pid as number;
    // Spawning ends a moment before the kernel shows the command line, and without one it would pass for gone.
    while ((await commandLineOf(pid)) === "") await setTimeout(1);
    child.unref();
    return { pid, folder, uuid };
  });
}

export class QemuProcess {
  readonly #clock: Clock;
  readonly #identity: ProcessIdentity;
  #qmp: Qmp | undefined;
  #state: "watched" | "exited" | "released" = "watched";

  constructor(clock: Clock, identity: ProcessIdentity, listener: ProcessListener) {
    this.#clock = clock;
    this.#identity = identity;
    void this.#watch(listener);
  }

  get pid(): number {
    return this.#identity.pid;
  }

  get hasExited(): boolean {
    return this.#state === "exited";
  }

  async execute<T = unknown>(command: string, args: object = {}, timeoutMs: number = COMMAND_TIMEOUT_MS): Promise<T> {
    const timeout = new AbortController();
    const cancel = this.#clock.after(timeoutMs, () => timeout.abort(new Error(`QEMU did not answer ${command}`)));
    try {
      await this.waitFor(() => this.#qmp !== undefined || this.hasExited || timeout.signal.aborted, timeoutMs);
      if (!this.#qmp) throw new Error(this.hasExited ? "QEMU has exited" : `QEMU did not answer ${command}`);
      timeout.signal.throwIfAborted();
      return await this.#qmp.execute<T>(command, args, timeout.signal);
    } finally {
      cancel();
    }
  }

  /** Resolves once QEMU has built the machine. If it cannot, rejects with its reason and leaves no process. */
  async started(): Promise<void> {
    try {
      await this.execute("query-status");
    } catch (cause) {
      await this.waitFor(() => this.hasExited, QUIT_TIMEOUT_MS);
      await this.kill();
      const errors = await fs.readFile(path.join(this.#identity.folder, VM_FILES.errors), "utf8");
      const reason = errors.trim().split("\n").slice(-3).join(" ") || messageOf(cause);
      throw new Error(`QEMU did not start: ${reason}`, { cause });
    }
  }

  /** Resolves to whether the condition came true in time. */
  async waitFor(condition: () => boolean | Promise<boolean>, timeoutMs: number): Promise<boolean> {
    const deadline = this.#clock.elapsed() + timeoutMs;
    while (!(await condition())) {
      if (this.#state === "released") throw new Error("the driver was closed");
      if (this.#clock.elapsed() >= deadline) return false;
      await sleep(this.#clock, POLL_MS);
    }
    return true;
  }

  /** Like `waitFor`, but repeats a request every second, because a guest that is still booting misses it. */
  async insist(
    command: string,
    args: object,
    isDone: () => boolean | Promise<boolean>,
    timeoutMs: number,
  ): Promise<boolean> {
    const deadline = this.#clock.elapsed() + timeoutMs;
    for (let leftMs = timeoutMs; leftMs > 0; leftMs = deadline - this.#clock.elapsed()) {
      this.execute(command, args, 1000).catch(() => {});
      if (await this.waitFor(isDone, Math.min(leftMs, 1000))) return true;
    }
    return isDone();
  }

  /** Pulls the plug. SIGTERM lets QEMU flush its disks; SIGKILL is for a QEMU that hangs. */
  async kill(): Promise<void> {
    for (const signal of ["SIGTERM", "SIGKILL"]) {
      if (await isRunning(this.#identity))
        await unlessMissing((async () => process.kill(this.#identity.pid, signal))());
      if (await this.waitFor(() => this.hasExited, QUIT_TIMEOUT_MS)) return;
    }
    throw new Error(`QEMU (pid ${this.#identity.pid}) is still there after SIGKILL`);
  }

  /** Stops watching. The process runs on. */
  release(): void {
    this.#state = "released";
    this.#qmp?.close();
  }

  /** A closed connection is only a hint: /proc says whether the process has gone. */
  async #watch({ onEvent, onExit }: ProcessListener): Promise<void> {
    const isThere = async (): Promise<boolean> =>
      (await isRunning(this.#identity)) || isStillExiting(this.#identity.pid);
    let delayMs = POLL_MS;
    while (this.#state === "watched") {
      const socket = await connectIn(this.#identity.folder, VM_FILES.qmp).catch(() => undefined);
      if (socket) {
        this.#qmp = new Qmp(socket, onEvent);
        if (this.#state !== "watched") this.#qmp.close();
        await this.#qmp.closed;
        this.#qmp = undefined;
        delayMs = POLL_MS;
      }
      if (!(await isThere().catch(() => true))) break;
      await sleep(this.#clock, delayMs);
      delayMs = Math.min(delayMs * 1.2, SLOWEST_POLL_MS);
    }
    if (this.#state !== "watched") return;
    this.#state = "exited";
    onExit();
  }
}
