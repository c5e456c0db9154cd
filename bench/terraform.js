// Compares the provider with what tofu and Node cost by themselves, on Linux. The server is real and its pool simulated.
// Usage: npm run build && node bench/terraform.js [MACHINES] [ROUNDS]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import sshpk from "sshpk";
import { globSync } from "tinyglobby";
import { DROVER, terraformEnv, Workspace } from "../test/support/terraform.js";
import { median, spreadOf } from "./lab.js";

const [machines = 1000, rounds = 3] = process.argv.slice(2).map(Number);
const HANDSHAKES = 21;
const TICKS_PER_SECOND = 100;

/** Terraform's own cost differs greatly between one block with a count, and a block for each as cdktf writes them. */
const SHAPES = {
  "one block with a count": [["it", `count = ${machines}`, `m-\${count.index}`]],
  "a block each": Array.from({ length: machines }, (_, index) => [`m${index}`, "", `m-${index}`]),
};

/** The same blocks for either side. `declare` spells one, and `nameOf` a reference to one. */
function fleet(blocks, declare, nameOf) {
  const references = `class = ${nameOf("machine_class")}\npool = ${nameOf("machine_pool")}`;
  return [
    declare("machine_pool", "it", "", 'name = "pool"\ndriver = "simulated"'),
    declare("machine_class", "it", "", 'name = "small"\ncpu = 1\nmemory = "1Gi"'),
    ...blocks.map(([label, count, name]) => declare("machine", label, count, `name = "${name}"\n${references}`)),
  ].join("\n");
}

const fleetOf = (blocks) =>
  fleet(
    blocks,
    (kind, label, count, fields) => `resource "drover_${kind}" "${label}" {\n${count}\n${fields}\n}`,
    (kind) => `drover_${kind}.it.name`,
  );

const baselineOf = (blocks) =>
  fleet(
    blocks,
    (kind, label, count, fields) =>
      `resource "terraform_data" "${kind}_${label}" {\n${count}\ninput = {\n${fields}\n}\n}`,
    (kind) => `terraform_data.${kind}_it.output.name`,
  );

/** Processor seconds of a process and of the children that it has waited for. */
function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

async function timed(pids, work) {
  const cpu = () => pids.reduce((sum, pid) => sum + cpuSeconds(pid), 0);
  const [start, startCpu] = [performance.now(), cpu()];
  await work();
  return { wall: (performance.now() - start) / 1000, cpu: cpu() - startCpu };
}

async function applyAndPlan(tofu, pids) {
  await tofu.mustRun("init");
  return {
    apply: await timed(pids, () => tofu.mustRun("apply", "-auto-approve")),
    // With this flag, a plan that is not empty fails.
    plan: await timed(pids, () => tofu.mustRun("plan", "-detailed-exitcode")),
  };
}

async function lineOf(stream, pattern) {
  for await (const line of createInterface({ input: stream })) if (pattern.test(line)) return line;
  throw new Error(`the program ended without printing ${pattern}`);
}

async function measureFleet(folder, env, blocks) {
  const args = [DROVER, "serve", "--data", path.join(folder, "data"), "--listen", "127.0.0.1:0"];
  const server = spawn(process.execPath, args, { env, stdio: ["ignore", "ignore", "pipe"] });
  try {
    await lineOf(server.stderr, /"msg":"serving"/);
    server.stderr.resume();
    return await applyAndPlan(new Workspace("tofu", folder, env).write(fleetOf(blocks)), [process.pid, server.pid]);
  } finally {
    server.kill();
    await once(server, "exit");
  }
}

function measureBaseline(folder, env, blocks) {
  const tofu = new Workspace("tofu", folder, env);
  writeFileSync(path.join(folder, "main.tf"), baselineOf(blocks));
  return applyAndPlan(tofu, [process.pid]);
}

async function firstLineMs(program, args, env) {
  const start = performance.now();
  const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  await lineOf(child.stdout, /^1\|6\|/);
  const elapsedMs = performance.now() - start;
  child.kill("SIGKILL");
  await exited;
  return elapsedMs;
}

/** Starts the installed program as Terraform does, with a client certificate. */
async function measureHandshakes(home, env) {
  const [plugin] = globSync("mirror/**/terraform-provider-*", { cwd: home, absolute: true });
  const key = sshpk.generatePrivateKey("ecdsa", { curve: "nistp521" });
  const pluginEnv = {
    ...env,
    TMPDIR: home,
    TF_PLUGIN_MAGIC_COOKIE: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    PLUGIN_CLIENT_CERT: sshpk.createSelfSignedCertificate(sshpk.identityForHost("localhost"), key).toString("pem"),
  };
  const empty = path.join(home, "empty.cjs");
  writeFileSync(empty, 'require("fs").writeSync(1, "1|6|\\n")');
  const [provider, node] = [[], []];
  for (let run = 0; run < HANDSHAKES; run++) {
    provider.push(await firstLineMs(plugin, [], pluginEnv));
    node.push(await firstLineMs(process.execPath, [empty], pluginEnv));
  }
  return [median(provider), median(node)];
}

function judge(text, met) {
  console.log(`${met ? "met   " : "MISSED"} ${text}`);
  if (!met) process.exitCode = 1;
}

async function compare(home, env, shape, blocks) {
  const [drover, baseline] = [[], []];
  for (let round = 0; round < rounds; round++) {
    baseline.push(await measureBaseline(mkdtempSync(path.join(home, "baseline-")), env, blocks));
    drover.push(await measureFleet(mkdtempSync(path.join(home, "fleet-")), env, blocks));
  }
  console.log(
    `tofu, ${machines} machines in ${shape}, against as many terraform_data with the same arguments, median of ${rounds}. CPU includes the server.`,
  );
  for (const [command, target] of Object.entries({ plan: 1.5, apply: 3 })) {
    const samples = (clock) => [drover, baseline].map((runs) => runs.map((run) => run[command][clock]));
    const ratioOf = ([ours, theirs]) => median(ours) / median(theirs);
    const shown = (pair) => `${pair.map((each) => spreadOf(each, "s")).join(" / ")} = ${ratioOf(pair).toFixed(2)}x`;
    const wall = samples("wall");
    judge(`${command}: ${shown(wall)}, target ${target}x; CPU ${shown(samples("cpu"))}`, ratioOf(wall) <= target);
  }
}

const home = mkdtempSync(path.join(tmpdir(), "drover-bench-"));
try {
  const env = terraformEnv(home);
  for (const [shape, blocks] of Object.entries(SHAPES)) await compare(home, env, shape, blocks);
  const [provider, node] = (await measureHandshakes(home, env)).map(Math.round);
  judge(
    `handshake: ${provider} ms - ${node} ms for empty Node = ${provider - node} ms, target 150 ms`,
    provider - node <= 150,
  );
} finally {
  rmSync(home, { recursive: true, force: true });
}
