// The programs of one trial: a folder for them, what they use, and an end to them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

const PEERS = path.join(import.meta.dirname, "../../.cache/peers/bin");
const SAMPLE_MS = 100;
const CLOCK_TICKS_PER_SECOND = 100;

const sum = (values) => values.reduce((total, value) => total + value, 0);

/** A process or thread may end between two looks at it, and then has nothing to tell. */
function unlessGone(look, nothing) {
  try {
    return look();
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return nothing;
    throw error;
  }
}

const readProc = (pid, file) => unlessGone(() => readFileSync(`/proc/${pid}/${file}`, "latin1"), "");

const peakMiBOf = (pid) => Number(/VmHWM:\s*(\d+)/.exec(readProc(pid, "status"))?.[1] ?? 0) / 1024;

/** Its own time in user and kernel mode, and that of its children that have ended. */
export function cpuSecondsOf(pid) {
  const fields = readProc(pid, "stat")
    .replace(/^.*\) /, "")
    .split(" ");
  return sum(fields.slice(11, 15).map(Number)) / CLOCK_TICKS_PER_SECOND;
}

/** A child that has forked but not yet become its own program shows its parent's memory, and is left out. */
function descendantsOf(pid) {
  return unlessGone(() => readdirSync(`/proc/${pid}/task`), [])
    .flatMap((thread) => readProc(pid, `task/${thread}/children`).match(/\d+/g) ?? [])
    .filter((child) => readProc(child, "cmdline") !== readProc(pid, "cmdline"))
    .flatMap((child) => [child, ...descendantsOf(child)]);
}

export class Processes {
  folder = mkdtempSync(path.join(tmpdir(), "drover-bench-"));
  firstStartedAt;
  #children = [];
  #servers = [];
  #descendantsMiB = 0;
  #stopping = false;

  constructor() {
    setInterval(() => {
      const now = sum(this.#servers.flatMap(({ pid }) => descendantsOf(pid)).map(peakMiBOf));
      this.#descendantsMiB = Math.max(this.#descendantsMiB, now);
    }, SAMPLE_MS);
    process.on("exit", () => {
      for (const child of this.#children) child.kill("SIGKILL");
      rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
    });
  }

  path(name) {
    return path.join(this.folder, name);
  }

  write(name, content) {
    mkdirSync(path.dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), typeof content === "string" ? content : JSON.stringify(content));
    return this.path(name);
  }

  /** Nothing of the user's environment gets in, so no program can find a real cluster or a proxy. */
  #start(program, args) {
    const logFile = this.path(`${this.#children.length}.log`);
    const log = openSync(logFile, "w");
    const env = { PATH: `${PEERS}:${process.env.PATH}`, HOME: this.folder, TMPDIR: this.folder };
    const child = spawn(program, args, { cwd: this.folder, env, stdio: ["ignore", log, log] });
    this.#children.push(child);
    const failure = () => new Error(`${program} ended early:\n${readFileSync(logFile, "utf8").slice(-2000)}`);
    return { child, failure };
  }

  /** Starts part of the system under test. */
  serve(program, args, stopSignal = "SIGKILL") {
    this.firstStartedAt ??= performance.now();
    const { child, failure } = this.#start(program, args);
    const ended = once(child, "exit").then(() => {
      if (!this.#stopping) throw failure();
    });
    this.#servers.push({ pid: child.pid, stop: () => child.kill(stopSignal) && ended });
  }

  /** Runs a user's tool, whose memory is not the system's. */
  async run(program, args) {
    const { child, failure } = this.#start(program, args);
    if ((await once(child, "exit"))[0] !== 0) throw failure();
  }

  /** The peak resident size of each server, plus the most that their children were seen to have together. */
  peakMiB() {
    return sum(this.#servers.map(({ pid }) => peakMiBOf(pid))) + this.#descendantsMiB;
  }

  cpuSeconds() {
    return { servers: sum(this.#servers.map(({ pid }) => cpuSecondsOf(pid))), clients: cpuSecondsOf(process.pid) };
  }

  async stop() {
    this.#stopping = true;
    await Promise.all(this.#servers.map(({ stop }) => stop()));
  }
}
