// The real, built server in a process of its own.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { afterAll, vi } from "vitest";
import { Client } from "../../src/client/client.ts";

export const DROVER = path.join(import.meta.dirname, "../../bin/drover.js");

const folders = [];
const servers = [];

afterAll(async () => {
  await Promise.all(servers.splice(0).map((server) => server.stop()));
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
});

/** A temporary folder, removed after the file's tests. */
export function scratch() {
  folders.push(mkdtempSync(path.join(tmpdir(), "drover-test-")));
  return folders.at(-1);
}

/** Resolves to the first truthy result of the probe. A probe that throws is tried again. */
export function until(probe, timeout = 20_000) {
  return vi.waitFor(
    async () => {
      const result = await probe();
      if (!result) throw new Error(`still not true: ${probe}`);
      return result;
    },
    { timeout, interval: 20 },
  );
}

/** Runs a command to its end. `input` is its standard input, and `within` a command that runs it elsewhere. */
export function drover(args, { input = "", within = [], program = DROVER, ...options } = {}) {
  const [command, ...words] = [...within, process.execPath, program, ...args];
  return new Promise((resolve) => {
    const child = execFile(command, words, { maxBuffer: 2 ** 28, ...options }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
  });
}

export async function startServer({
  args = [],
  data = scratch(),
  env: extraEnv = {},
  within = [],
  program = DROVER,
} = {}) {
  const baseEnv = { ...process.env, XDG_STATE_HOME: scratch(), DROVER_SERVER: "", DROVER_TOKEN: "", ...extraEnv };
  const listen = args.includes("--listen") ? [] : ["--listen", "127.0.0.1:0"];
  const [command, ...words] = [...within, process.execPath, program, "serve", "--data", data, ...listen, ...args];
  const child = spawn(command, words, {
    env: baseEnv,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "close");
  const log = [];
  const url = await new Promise((resolve, reject) => {
    createInterface({ input: child.stderr }).on("line", (line) => {
      log.push(line);
      if (line.includes('"msg":"serving"')) resolve(JSON.parse(line).url);
    });
    exited.then(([code]) => reject(new Error(`the server exited with ${code}: ${log.join("\n")}`)));
  });
  const token = readFileSync(path.join(data, "admin.token"), "utf8").trim();
  const certificate = args.includes("--tls-cert") ? args[args.indexOf("--tls-cert") + 1] : path.join(data, "tls.crt");
  const ca = url.startsWith("https:") ? readFileSync(certificate, "utf8") : undefined;
  const env = { ...baseEnv, DROVER_SERVER: url, DROVER_TOKEN: token };
  const client = new Client({ server: url, token, ca });
  async function kill(signal = "SIGKILL") {
    client.close();
    child.kill(signal);
    return (await exited)[0];
  }
  const server = {
    url,
    token,
    data,
    env,
    client,
    log,
    process: child,
    drover: (commandArgs, options) => drover(commandArgs, { env, within, program, ...options }),
    kill,
    stop: () => kill("SIGTERM"),
  };
  servers.push(server);
  return server;
}
