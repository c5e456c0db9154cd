// What the benchmarks share: a real server with default settings, a real repository, and ways to time them.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export const DROVER = path.join(import.meta.dirname, "../bin/drover.js");
/** For the server's node, so that it can be profiled. */
export const NODE_ARGS = process.env.NODE_ARGS?.split(" ") ?? [];

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const shown = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

export function spreadOf(values, unit) {
  const spread = ` (${shown(Math.min(...values))} to ${shown(Math.max(...values))}, n=${values.length})`;
  return `${shown(median(values))} ${unit}${values.length > 1 ? spread : ""}`;
}

/** Prints a figure with its spread and its target, and fails the run if the median misses. */
export function report(name, values, unit, target) {
  const met = target === undefined || median(values) <= target;
  const verdict = target === undefined ? "" : `, target ${target} ${unit}: ${met ? "met" : "MISSED"}`;
  console.log(`${name}: ${spreadOf(values, unit)}${verdict}`);
  if (!met) process.exitCode = 1;
}

/** Asks /readyz every 10 ms until `work` settles. The longest wait is an upper bound on the server's longest stall. */
export async function longestStall(url, work) {
  let working = true;
  void Promise.allSettled([work]).then(() => {
    working = false;
  });
  // A connection of its own, like a host's. A new one would queue behind those that the work is opening.
  const agent = new http.Agent({ keepAlive: true });
  let stallMs = 0;
  for (; working; await sleep(10)) {
    const asked = performance.now();
    await text((await once(http.get(`${url}/readyz`, { agent }), "response"))[0]);
    stallMs = Math.max(stallMs, performance.now() - asked);
  }
  agent.destroy();
  return stallMs;
}

/** Runs `use` with a server that follows an empty bare repository. */
export async function withLab(use, serveArgs = []) {
  const folder = mkdtempSync(path.join(tmpdir(), "drover-bench-"));
  const [bare, clone, data] = ["fleet.git", "fleet", "data"].map((name) => path.join(folder, name));
  const git = (...args) =>
    promisify(execFile)("git", ["-c", "user.name=bench", "-c", "user.email=bench@localhost", ...args], { cwd: clone });
  mkdirSync(clone);
  await git("init", "--bare", "-b", "main", bare);
  await git("init", "-b", "main");
  // Housekeeping in the background would disturb the timing, and outlive the folder.
  for (const repository of [bare, clone]) await git("-C", repository, "config", "gc.auto", "0");
  const env = { ...process.env, XDG_STATE_HOME: folder };
  const args = [...NODE_ARGS, DROVER, "serve", "--data", data, "--listen", "127.0.0.1:0", "--repo", bare, ...serveArgs];
  const lab = new Lab({ git, clone, bare, data, env, args });
  try {
    await lab.start();
    return await use(lab);
  } finally {
    await lab.stopAgents();
    await lab.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

class Lab {
  #agents = [];

  constructor(parts) {
    Object.assign(this, parts);
  }

  /** Starts the server, again if it has been stopped. */
  async start() {
    const server = spawn(process.execPath, this.args, { env: this.env, stdio: ["ignore", "inherit", "pipe"] });
    const exited = once(server, "close");
    this.pid = server.pid;
    this.stop = () => {
      server.kill();
      return exited;
    };
    this.url = await new Promise((resolve, reject) => {
      createInterface({ input: server.stderr }).on("line", (line) => {
        if (line.includes('"serving"')) resolve(JSON.parse(line).url);
        else if (!/"level":"(info|warn)"/.test(line)) console.error(line);
      });
      exited.then(() => reject(new Error("the server did not start")));
    });
    this.token = readFileSync(path.join(this.data, "admin.token"), "utf8").trim();
    this.env = { ...this.env, DROVER_SERVER: this.url, DROVER_TOKEN: this.token };
  }

  /** Starts a real agent, and returns its pid. */
  startAgent(host) {
    const flags = ["--name", host, "--data", `${this.data}-${host}`, "--log-level", "error"];
    const agent = spawn(process.execPath, [DROVER, "agent", ...flags], { env: this.env, stdio: "inherit" });
    this.#agents.push({ agent, exited: once(agent, "close") });
    return agent.pid;
  }

  async stopAgents() {
    for (const { agent } of this.#agents) agent.kill();
    await Promise.all(this.#agents.splice(0).map(({ exited }) => exited));
  }

  /** Starts another server with the same flags and a data folder of its own. Its caller stops it. */
  async sibling(name) {
    const data = `${this.data}-${name}`;
    const other = new Lab({ ...this, data, args: this.args.map((arg) => (arg === this.data ? data : arg)) });
    await other.start();
    return other;
  }

  async open(method, route, body) {
    const headers = { authorization: `Bearer ${this.token}`, "content-type": "application/json" };
    const [response] = await once(
      http.request(`${this.url}/apis/drover/v1/${route}`, { method, headers }).end(JSON.stringify(body)),
      "response",
    );
    if (response.statusCode >= 300) throw new Error(`${method} ${route}: ${await text(response)}`);
    return response;
  }

  async call(method, route, body) {
    return JSON.parse(await text(await this.open(method, route, body)));
  }

  drover(...args) {
    return promisify(execFile)(process.execPath, [DROVER, ...args], { env: this.env, maxBuffer: 2 ** 30 });
  }

  async commit(files) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(path.dirname(path.join(this.clone, name)), { recursive: true });
      writeFileSync(path.join(this.clone, name), content);
    }
    await this.git("add", "-A");
    await this.git("commit", "-m", "change");
  }

  push() {
    return this.git("push", this.bare, "main");
  }

  /** Milliseconds from the start of `action` until `count` more objects have come to match the selector. */
  async timeUntil(route, fieldSelector, count, action, type = "ADDED") {
    const { metadata } = await this.call("GET", "sources?limit=1");
    const watch = await this.open(
      "GET",
      `${route}?${new URLSearchParams({ watch: 1, resourceVersion: metadata.resourceVersion, fieldSelector })}`,
    );
    const started = performance.now();
    const acting = action();
    let left = count;
    for await (const line of createInterface({ input: watch }))
      if (line.startsWith(`{"type":"${type}"`) && --left === 0) break;
    const elapsed = performance.now() - started;
    watch.destroy();
    await acting;
    if (left > 0) throw new Error(`the watch ended with ${left} to go`);
    return elapsed;
  }

  async withStallProbe(work) {
    const result = work();
    return { stallMs: await longestStall(this.url, result), result: await result };
  }

  peakMiB() {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${this.pid}/status`, "utf8"))[1]) / 1024;
  }
}
