import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { DROVER } from "../support/server.js";

/** Starts a program whose output can be read while it runs. `ended` resolves with `{ code, stdout, stderr }`. */
export function start(command, args, { env, ...options } = {}) {
  const child = spawn(command, args, { env: { ...process.env, ...env }, ...options });
  const running = { child, stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"])
    child[name].setEncoding("utf8").on("data", (text) => (running[name] += text));
  running.ended = once(child, "close").then(([code]) => ({ code, stdout: running.stdout, stderr: running.stderr }));
  onTestFinished(() => child.kill() && running.ended);
  return running;
}

export const startDrover = (args, options) => start(process.execPath, [DROVER, ...args], options);
export const drover = (args, options) => startDrover(args, options).ended;

/** The options that point a command at a fake server. */
export const against = ({ url }, env) => ({ env: { DROVER_SERVER: url, DROVER_TOKEN: "t", ...env } });
