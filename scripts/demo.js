// The demo proper; scripts/demo installs what it needs. Each run starts afresh in .demo, or in DROVER_DEMO_DIR.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { ADDRESSES, fleetFiles, REACHED } from "./demo-fleet.js";
import { argumentsOf, endProcessesOf } from "./demo-processes.js";

const BOOT_LIMIT_MS = 180_000;

const root = path.join(import.meta.dirname, "..");
const folder = path.resolve(process.env.DROVER_DEMO_DIR ?? path.join(root, ".demo"));
const at = (...names) => path.join(folder, ...names);
const program = path.join(root, "bin/drover.js");
const quoted = (word) => (/^[-\w./:]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const stopping = new AbortController();
const { signal } = stopping;
// Settings meant for the user's own server or repository must not steer the demo's commands there.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(DROVER|GIT)_/.test(name)));

async function run(command, args, { capture = false } = {}) {
  const stdio = ["ignore", capture ? "pipe" : "inherit", "inherit"];
  const child = spawn(command, args, { cwd: folder, env, signal, stdio });
  const [[code, killedBy], output] = await Promise.all([once(child, "close"), capture && text(child.stdout)]);
  // Ctrl-C reaches the child too, and its end may be noticed first.
  if (killedBy === "SIGINT") stopping.abort();
  if (code !== 0) throw new Error(`${path.basename(command)} ${args.join(" ")} failed`);
  return output;
}

const git = (...args) => run("git", ["-C", "fleet", ...args]);
const drover = (args, options) => run(process.execPath, [program, ...args], options);

async function show(line) {
  console.log(`\n$ ${line}`);
  const [command, ...args] = line.split(" ");
  await (command === "git" ? git(...args) : drover(args));
}

async function claimFolder() {
  const pid = fs.existsSync(at("pid")) && fs.readFileSync(at("pid"), "utf8");
  if (pid && Number(pid) !== process.pid && argumentsOf(pid)[1]?.endsWith("demo.js")) {
    console.error(`The demo already runs, as process ${pid}. Stop that one first.`);
    process.exit(1);
  }
  await endProcessesOf(at("data"));
  for (const name of ["data", "fleet", "fleet.git", "bin"]) fs.rmSync(at(name), { recursive: true, force: true });
  for (const name of ["fleet", "bin", "images"]) fs.mkdirSync(at(name), { recursive: true });
  fs.writeFileSync(at("pid"), String(process.pid));
}

async function chooseDriver(wanted) {
  if (wanted !== "qemu") return wanted;
  console.log("Building a tiny Linux guest from Debian's kernel and BusyBox.");
  try {
    await run(process.execPath, [path.join(root, "scripts/tiny-guest.js"), "images"]);
    return "qemu";
  } catch {
    signal.throwIfAborted();
    console.log("There is no guest for QEMU to boot, so the demo uses a simulated pool.");
    return "simulated";
  }
}

async function makeRepository() {
  await run("git", ["init", "--quiet", "--bare", "--initial-branch=main", "fleet.git"]);
  await git("init", "--quiet", "--initial-branch=main");
  const settings = {
    "user.name": "drover demo",
    "user.email": "demo@localhost",
    "commit.gpgSign": "false",
    "core.hooksPath": ".git/hooks",
  };
  for (const setting of Object.entries(settings)) await git("config", ...setting);
  await git("remote", "add", "origin", at("fleet.git"));
  await git("commit", "--quiet", "--allow-empty", "--message=Start");
  await git("push", "--quiet", "--set-upstream", "origin", "main");
}

async function freeAddress() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return `127.0.0.1:${port}`;
}

async function until(what, probe) {
  for (const deadline = Date.now() + BOOT_LIMIT_MS; Date.now() < deadline; await sleep(250, undefined, { signal })) {
    const result = await probe();
    if (result) return result;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** Returns a promise of the server's end. It has its own process group, so that Ctrl-C reaches only the demo. */
function startServer(address) {
  const args = [
    "serve",
    "--data",
    at("data"),
    "--listen",
    address,
    "--repo",
    at("fleet.git"),
    "--images",
    at("images"),
  ];
  const log = fs.openSync(at("server.log"), "w");
  const server = spawn(process.execPath, [program, ...args], { env, detached: true, stdio: ["ignore", log, log] });
  signal.addEventListener("abort", () => server.kill());
  console.log(`\n$ drover ${args.map((arg) => quoted(arg.replace(`${folder}/`, ""))).join(" ")} &`);
  return once(server, "exit").then(() => stopping.abort(new Error("the server stopped")));
}

async function connectTo(address) {
  const url = `http://${address}`;
  const isServing = async () => (await fetch(`${url}/readyz`).catch(() => undefined))?.ok;
  await until("the server", isServing);
  env.DROVER_SERVER = url;
  fs.symlinkSync(program, at("bin/drover"));
  const lines = [
    `export PATH=${quoted(at("bin"))}:"$PATH" DROVER_SERVER=${url}`,
    `export DROVER_TOKEN="$(cat ${quoted(at("data/admin.token"))})"`,
    `cd ${quoted(at("fleet"))}`,
  ];
  fs.writeFileSync(at("env"), `${lines.join("\n")}\n`);
}

async function pushFleet(driver) {
  const files = Object.entries(fleetFiles(driver));
  for (const [name, content] of files) fs.writeFileSync(at("fleet", name), content);
  console.log(`\n$ cat alpha.yaml\n${fs.readFileSync(at("fleet/alpha.yaml"), "utf8").trimEnd()}`);
  await git("add", ".");
  await git("commit", "--quiet", "--message=Add alpha and beta");
  await show("git push --quiet");
  await show("drover wait machines alpha beta");
  await show("drover get machines,volumes,nics");
}

async function showPings() {
  console.log("\nThe guests are booting. Each then pings the other, and says so on its console.");
  for (const name of Object.keys(ADDRESSES)) {
    const line = await until(`${name} to reach its peer`, async () => {
      const lines = (await drover(["logs", name], { capture: true })).split(/\r?\n/);
      return lines.find((each) => REACHED.test(each) && each.endsWith(" ms"));
    });
    console.log(`\n$ drover logs ${name} | grep reached\n${line.slice(line.indexOf(`${name} reached`))}`);
  }
}

function showNextSteps(driver) {
  const simulated = "The machines are simulated: they are placed and given addresses, but nothing boots.";
  console.log(`
${driver === "qemu" ? "Two real QEMU guests are running." : simulated} In another terminal, try:

  source ${quoted(at("env"))}
  drover describe machine alpha
  drover console alpha          # ${driver === "qemu" ? "a root shell; " : ""}Ctrl-] leaves
  git mv gamma.yaml.off gamma.yaml && git commit -m "Add gamma" && git push
  git rm beta.yaml && git commit -m "Remove beta" && git push
  drover get machines --watch

Ctrl-C here ends the demo and its machines. The next run starts afresh.`);
}

for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => stopping.abort());
// A closed terminal must not cut the cleaning short.
process.stdout.on("error", () => stopping.abort());

await claimFolder();
let serverEnded;
try {
  const driver = await chooseDriver(process.argv[2]);
  await makeRepository();
  const address = await freeAddress();
  signal.throwIfAborted();
  serverEnded = startServer(address);
  await connectTo(address);
  await pushFleet(driver);
  if (driver === "qemu") await showPings();
  showNextSteps(driver);
  await serverEnded;
} catch (error) {
  stopping.abort(error);
}
await serverEnded;
await endProcessesOf(at("data"));
for (const name of ["data", "pid"]) fs.rmSync(at(name), { recursive: true, force: true });
if (signal.reason.name === "AbortError") {
  console.log("\nThe demo has ended, and its machines are gone.");
} else {
  console.error(`\nThe demo failed: ${signal.reason.message}. The server's log is ${at("server.log")}.`);
  process.exitCode = 1;
}
