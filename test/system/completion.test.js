// Tab is pressed in the real bash, zsh and fish, with a real server behind them.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { machine, pool } from "../support/manifests.js";
import { DROVER, drover, scratch, startServer, until } from "../support/server.js";

/** What is typed before Tab, and the line after it. */
const LINES = [
  ["drover kubec", "drover kubeconfig"],
  ["drover token rev", "drover token revoke"],
  ["drover get machinep", "drover get machinepools"],
  ["drover get vm w", "drover get vm web-1"],
  ["drover logs -n shop c", "drover logs -n shop cart"],
  ["drover describe pool/r", "drover describe pool/rack-1"],
  ["drover get --all-n", "drover get --all-namespaces"],
  ["drover get vms --output=y", "drover get vms --output=yaml"],
  ["drover apply -f fl", "drover apply -f fleet.yaml"],
];

let options;
beforeAll(async () => {
  const server = await startServer();
  await server.client.apply([pool(), machine(), machine("cart", {}, { namespace: "shop" })]);
  const cwd = scratch();
  symlinkSync(DROVER, path.join(cwd, "drover"));
  writeFileSync(path.join(cwd, "fleet.yaml"), "");
  options = {
    cwd,
    env: { ...server.env, HOME: cwd, TERM: "dumb", SHELL: "/bin/sh", PATH: `${cwd}:${process.env.PATH}` },
  };
});

test.concurrent.for([
  ["bash", "bash --norc", "set -o emacs"],
  ["zsh", "zsh -f", "bindkey -e; autoload compinit; compinit -u -D"],
])("%s completes commands, flags, kinds, names and files", async ([name, command, setup], context) => {
  const shell = spawn("script", ["-qec", command, "/dev/null"], options);
  context.onTestFinished(() => shell.kill());
  let screen = "";
  shell.stdout.on("data", (text) => (screen += text));
  const results = () => Array.from(screen.matchAll(/got:(.*?)\r?\n/g), ([, line]) => line);
  // Ctrl-A goes to the start of the line, so that it is printed and not run.
  const lines = LINES.map(([typed]) => `${typed}\t\x01show \n`).join("");
  shell.stdin.write(`${setup}; show() { echo got''":$*"; }; source <(drover completion ${name}); show ready\n`);
  await until(() => results().length > 0);
  shell.stdin.write(`${lines}exit\n`);
  await once(shell, "close");
  expect(results()).toEqual(["ready", ...LINES.map(([, line]) => line)]);
});

test("fish does too", () => {
  const script = ["drover completion fish | source", ...LINES.map(([typed]) => `complete -C '${typed}'`)].join("\n");
  const answers = execFileSync("fish", ["--no-config", "-c", script], { ...options, encoding: "utf8" });
  expect(answers.match(/^\S+/gm)).toEqual(LINES.map(([, line]) => line.split(" ").at(-1)));
});

test("without a server there are no names, and no complaint", async () => {
  const env = { XDG_STATE_HOME: scratch() };
  expect(await drover(["complete", "--", "get", "vm", ""], { env })).toEqual({ code: 0, stdout: "", stderr: "" });
});
