// The real, built agent in a process of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { afterAll } from "vitest";
import { DROVER, scratch } from "./server.js";

const agents = [];
let tokensMade = 0;

afterAll(() => Promise.all(agents.splice(0).map((agent) => agent.stop())));

/** Makes a token with the real command. `flags` are those of `drover token create`. */
export async function createToken(server, name, ...flags) {
  const { code, stdout, stderr } = await server.drover(["token", "create", name, ...flags]);
  if (code !== 0) throw new Error(stderr);
  return stdout.trim();
}

/**
 * Resolves once the server has taken the host, or at once with `wait: false`. Pass `data` of an earlier agent to
 * restart it. With `within`, a command from namespaces.js, it runs there, and `url` must reach the server.
 */
export async function startAgent({ server, name, data = scratch(), args = [], within = [], url, token, wait = true }) {
  token ??= await createToken(server, `${name}-${++tokensMade}`, "--host", name);
  const flags = ["--server", url ?? server.url, "--name", name, "--data", data, ...args];
  const [program, ...words] = [...within, process.execPath, DROVER, "agent"];
  const child = spawn(program, [...words, ...flags], {
    env: { ...process.env, XDG_STATE_HOME: scratch(), DROVER_TOKEN: token, DROVER_CA: "" },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "close").then(([code]) => code);
  const log = [];
  const lines = createInterface({ input: child.stderr }).on("line", (line) => log.push(line));
  function kill(signal = "SIGKILL") {
    child.kill(signal);
    child.kill("SIGCONT");
    return exited;
  }
  const agent = { name, data, token, log, process: child, exited, kill, stop: () => kill("SIGTERM") };
  agents.push(agent);
  if (!wait) return agent;
  return new Promise((resolve, reject) => {
    lines.on("line", (line) => line.includes('"msg":"connected"') && resolve(agent));
    exited.then((code) => reject(new Error(`the agent exited with ${code}: ${log.join("\n")}`)));
  });
}
