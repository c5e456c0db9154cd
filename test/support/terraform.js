// Runs the real terraform and tofu, which see one filesystem mirror and no registry.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";

// The benchmark uses this file too, on a Node that cannot import the TypeScript source.
const ROOT = path.join(import.meta.dirname, "../..");
export const DROVER = path.join(ROOT, "bin/drover.js");

export const PROGRAMS = ["terraform", "tofu"];

const REQUIRED_PROVIDERS = `terraform {
  required_providers {
    drover = { source = "drover.local/drover/drover" }
  }
}
`;

/** The environment of a user with an empty home, who has installed the provider in a mirror within it. */
export function terraformEnv(home) {
  const mirror = path.join(home, "mirror");
  execFileSync(process.execPath, [DROVER, "provider", "install", "--mirror", mirror]);
  const config = path.join(home, "terraformrc");
  writeFileSync(config, `provider_installation {\n  filesystem_mirror { path = ${JSON.stringify(mirror)} }\n}\n`);
  return {
    // scripts/check puts the programs there unless they are on the PATH already.
    PATH: `${path.join(ROOT, ".cache/terraform/bin")}:${process.env.PATH}`,
    HOME: home,
    TF_CLI_CONFIG_FILE: config,
    TF_INPUT: "0",
    CHECKPOINT_DISABLE: "1",
  };
}

/** Resolves whatever the exit code. The promise's `child` leads a process group, as a command in a shell does. */
function run(program, args, options) {
  const child = spawn(program, args, { ...options, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const ended = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
  const result = ended.then(([[code], stdout, stderr]) => ({ code, stdout, stderr }));
  return Object.assign(result, { child });
}

/** Like `run`, but throws what the program said unless it succeeds. */
export async function mustRun(program, args, options) {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(" ")} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** What a plan or apply printed with -json: each planned action by address, and the errors and warnings. */
export function readLog({ code, stdout }) {
  const lines = stdout
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .map(JSON.parse);
  const changes = lines
    .filter(({ type }) => type === "planned_change")
    .map(({ change }) => [change.resource.addr, change.action]);
  const said = (severity) =>
    lines
      .map(({ diagnostic }) => diagnostic)
      .filter((each) => each?.severity === severity)
      .map(({ summary, detail, snippet }) => ({ text: `${summary}\n${detail}`, line: snippet?.code }));
  return { code, changes: Object.fromEntries(changes), errors: said("error"), warnings: said("warning") };
}

/** One configuration's folder. */
export class Workspace {
  constructor(program, folder, env) {
    Object.assign(this, { program, folder, options: { cwd: folder, env } });
    mkdirSync(folder, { recursive: true });
  }

  write(hcl) {
    writeFileSync(path.join(this.folder, "main.tf"), REQUIRED_PROVIDERS + hcl);
    return this;
  }

  run(...args) {
    return run(this.program, args, this.options);
  }

  mustRun(...args) {
    return mustRun(this.program, args, this.options);
  }

  async plan(...args) {
    return readLog(await this.run("plan", "-json", "-detailed-exitcode", ...args));
  }

  async apply(...args) {
    return readLog(await this.run("apply", "-json", "-auto-approve", ...args));
  }

  get stateFile() {
    return path.join(this.folder, "terraform.tfstate");
  }

  get state() {
    return JSON.parse(readFileSync(this.stateFile, "utf8"));
  }

  /** The saved instance of `TYPE.NAME`, if there is one. */
  instance(address) {
    return this.state.resources.find(({ type, name }) => `${type}.${name}` === address)?.instances[0];
  }

  get outputs() {
    return Object.fromEntries(Object.entries(this.state.outputs).map(([name, { value }]) => [name, value]));
  }
}
