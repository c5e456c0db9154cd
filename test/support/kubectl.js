// The real kubectl, with nothing but the file that `drover kubeconfig` prints.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { drover, scratch } from "./server.js";

export const PATH_WITH_KUBECTL = `${path.join(import.meta.dirname, "../../.cache/kubectl/bin")}:${process.env.PATH}`;

/** In what it returns, `words` is a command line or a list, and `input` text or a list of documents. */
export async function kubectlWith(kubeconfigArgs, droverEnv = {}) {
  const HOME = scratch();
  const printed = await drover(["kubeconfig", ...kubeconfigArgs], { env: { HOME, ...droverEnv } });
  expect([printed.code, printed.stderr]).toEqual([0, ""]);
  const KUBECONFIG = path.join(HOME, "config");
  writeFileSync(KUBECONFIG, printed.stdout);

  function start(words, input = "", env = {}) {
    const args = Array.isArray(words) ? words : words.split(" ");
    const child = spawn("kubectl", args, { env: { PATH: PATH_WITH_KUBECTL, HOME, KUBECONFIG, ...env } });
    const running = { child, stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) child[name].on("data", (text) => (running[name] += text));
    const text = Array.isArray(input) ? input.map((each) => `---\n${JSON.stringify(each)}\n`).join("") : input;
    child.stdin.on("error", () => {}).end(text);
    running.ended = once(child, "close").then(([code]) => ({ code, stdout: running.stdout, stderr: running.stderr }));
    return running;
  }

  /** Must succeed without a warning. Resolves to its output. */
  async function kubectl(...given) {
    const { code, stdout, stderr } = await start(...given).ended;
    expect([code, stderr], `kubectl ${given[0]}\n${stdout}`).toEqual([0, ""]);
    return stdout;
  }

  return Object.assign(kubectl, {
    config: printed.stdout,
    start,
    try: (...given) => start(...given).ended,
    json: async (words, input) => JSON.parse(await kubectl(`${words} -o json`, input)),
    /** Must fail. Resolves to its complaint. */
    async refused(...given) {
      const { code, stderr } = await start(...given).ended;
      expect(code, `kubectl ${given[0]}`).toBeGreaterThan(0);
      return stderr;
    },
  });
}
