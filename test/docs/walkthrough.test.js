// Follows a page as its reader would, with the real commands and a real server.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { start } from "../cli/drover.js";
import { DROVER, scratch, until } from "../support/server.js";
import { blocksOf, commandsIn } from "./blocks.js";

/** What installs drover or runs the tests, which test/package and test/system/demo cover, or opens a browser. */
const NOT_RUN = /^(npm |\.\/scripts\/|drover ui\b)/;

/** A line of … stands for any lines, and … within one for any text. Commits' hashes and ages differ each time. */
function patternOf(output) {
  const pattern = output
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replace(/^…\n/gm, "(.*\n)*")
    .replaceAll("…", ".*")
    .replace(/\b[\da-f]{12}\b|\b\d+[smh]\b/g, "\\w+")
    .replace(/ +/g, " +");
  return new RegExp(`^${pattern}$`);
}

function readerAt(home) {
  fs.mkdirSync(path.join(home, "bin"));
  fs.symlinkSync(DROVER, path.join(home, "bin/drover"));
  fs.writeFileSync(path.join(home, ".gitconfig"), "[user]\nname = reader\nemail = reader@example.com\n");
  const unset = Object.keys(process.env).filter((name) => /^(DROVER|GIT|XDG)_/.test(name));
  const env = { ...process.env, ...Object.fromEntries(unset.map((name) => [name, undefined])) };
  return { cwd: home, env: { ...env, HOME: home, PATH: `${home}/bin:${path.dirname(process.execPath)}:${env.PATH}` } };
}

async function serve(reader, line) {
  const server = start("bash", ["-c", `exec ${line.replace(/ *[#&].*/, "")} --listen 127.0.0.1:0`], reader);
  await until(() => server.stderr.includes('"msg":"serving"') || server.child.exitCode !== null);
  expect(server.child.exitCode, server.stderr).toBeNull();
}

function type(reader, { line, output }) {
  const script = `exec 2>&1; set -o pipefail; trap 'printf %s "$PWD" >&3' EXIT; ${line}`;
  const stdio = ["ignore", "pipe", "pipe", "pipe"];
  const result = spawnSync("bash", ["-c", script], { ...reader, stdio, encoding: "utf8", timeout: 60_000 });
  reader.cwd = result.output[3];
  if (output) expect.soft(result.stdout, line).toMatch(patternOf(output));
  else expect(result.status, `${line}\n${result.stdout}`).toBe(0);
}

// A block of `sh download` needs the internet, and is left out. A block of YAML that starts with a file's name is saved.
test.each(["README.md", "docs/getting-started.md"])(
  "the commands of %s work in order, and print what it shows",
  async (page) => {
    const reader = readerAt(scratch());
    let hasServed = false;
    for (const block of blocksOf(page).filter(({ info }) => info !== "sh download")) {
      const name = block.info === "yaml" && /^# (\S+\.yaml)\n/.exec(block.text)?.[1];
      if (name) fs.writeFileSync(path.join(reader.cwd, name), block.text);
      for (const command of commandsIn(block).filter(({ line }) => !NOT_RUN.test(line))) {
        const isServe = command.line.startsWith("drover serve");
        await (isServe ? serve(reader, command.line) : type(reader, command));
        hasServed ||= isServe;
      }
    }
    expect(hasServed).toBe(true);
  },
);
