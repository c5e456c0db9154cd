// The same fleet in repositories of other shapes. Name shapes to run only those: node bench/git.js tiny remote
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import net from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { parse } from "yaml";
import { fleetFiles, machineYaml } from "./fleet.js";
import { stage, timeSingleCommits, untilRunning } from "./git-steps.js";
import { report, withLab } from "./lab.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { machines: { type: "string", default: "10000" }, commits: { type: "string", default: "30000" } },
});
const machines = Number(values.machines);
const names = Array.from({ length: machines }, (_, index) => `machine-${index}`);
const usual = () => fleetFiles({ machines, pools: machines / 10 });
const withPools = (files) => ({ ...fleetFiles({ machines: 0, pools: machines / 10 }), ...files });
const tiny = () => withPools(Object.fromEntries(names.map((name) => [`machines/${name}.yaml`, machineYaml(name)])));
const huge = () => withPools({ "all.yaml": names.map((name) => machineYaml(name)).join("---\n") });

function oneList() {
  const model = parse(machineYaml("model"));
  const items = names.map((name) => ({ ...model, metadata: { ...model.metadata, name } }));
  return withPools({ "all.json": JSON.stringify({ items }, null, 2) });
}

async function timeFleet(lab, shape, action) {
  const { result, stallMs } = await lab.withStallProbe(() => untilRunning(lab, machines, action));
  report(`${shape}: ${machines} machines to Running`, [result / 1000], "s");
  report(`${shape}: longest wait for /readyz meanwhile`, [stallMs], "ms", 250);
  report(`${shape}: peak memory`, [lab.peakMiB()], "MiB");
}

async function pushed(lab, shape, files, edited) {
  await lab.commit(files);
  await timeFleet(lab, shape, await stage(lab));
  report(`${shape}: one more machine`, await timeSingleCommits(lab, { [edited]: "", ...files }, edited), "ms", 150);
}

/** Times commits that each add a file, where `prepare` returns the action that makes one known. */
async function timeAdded(lab, shape, prepare) {
  const times = [];
  for (let extra = 0; extra < 5; extra++) {
    const action = await prepare({ [`machines/added-${extra}.yaml`]: machineYaml(`added-${extra}`) });
    await sleep(500);
    times.push(await untilRunning(lab, 1, action));
  }
  report(`${shape}: one more file`, times, "ms");
}

function addHistory(lab) {
  const commit = (_, index) =>
    `commit refs/heads/main\ncommitter bench <bench@localhost> ${1e9 + index} +0000\ndata 0\n` +
    `M 100644 inline notes.txt\ndata <<END\n${index}\nEND\n`;
  const input = Array.from({ length: Number(values.commits) }, commit).join("");
  execFileSync("git", ["fast-import", "--quiet"], { cwd: lab.clone, input });
}

async function follow(lab, ...flags) {
  await lab.stop();
  lab.args.splice(lab.args.indexOf("--repo"), 2, ...flags);
  await lab.start();
}

async function writeFolder(lab, files) {
  await mkdir(path.join(lab.clone, "machines"), { recursive: true });
  for (const [name, content] of Object.entries(files)) await writeFile(path.join(lab.clone, name), content);
}

async function timeCommand(name, run, count = 3) {
  const times = [];
  for (let done = 0; done < count; done++) {
    const started = performance.now();
    await run();
    times.push((performance.now() - started) / 1000);
  }
  report(name, times, "s");
}

const validated = (shape, files) => async (lab) => {
  await writeFolder(lab, files());
  await timeCommand(`validate, ${shape}`, () => lab.drover("validate", "-f", lab.clone));
};

const SHAPES = {
  huge: (lab) => pushed(lab, "one huge file", huge(), "all.yaml"),
  list: (lab) => pushed(lab, "one JSON list, and a file beside it", oneList(), "more.yaml"),
  async tiny(lab) {
    await pushed(lab, "a file for each machine", tiny(), "machines/machine-0.yaml");
    await timeAdded(lab, "a file for each machine", (files) => lab.commit(files).then(() => stage(lab)));
  },
  async history(lab) {
    addHistory(lab);
    await pushed(lab, `${values.commits} commits`, usual(), "machines-0.yaml");
  },
  async remote(lab) {
    const shape = `a remote on loopback with ${values.commits} commits, from the request to sync`;
    const daemon = ["daemon", "--inetd", "--export-all", "--log-destination=none", `--base-path=${lab.bare}`];
    const server = net.createServer({ pauseOnConnect: true, noDelay: true }, (socket) =>
      spawn("git", daemon, { stdio: [socket, socket, "ignore"] }).on("exit", () => socket.destroy()),
    );
    await once(server.listen(0, "127.0.0.1").unref(), "listening");
    addHistory(lab);
    await follow(lab, "--repo", `git://127.0.0.1:${server.address().port}/`, "--interval", "1h");
    await lab.push();
    const sync = () => lab.call("POST", "sources/default/sync", {});
    await sync();
    const prepare = async (files) => {
      await lab.commit(files);
      await lab.push();
      return sync;
    };
    await timeFleet(lab, shape, await prepare(usual()));
    await timeAdded(lab, shape, prepare);
  },
  async dir(lab) {
    const shape = "--dir with a file for each machine";
    const files = tiny();
    await follow(lab, "--dir", lab.clone);
    await timeFleet(lab, `${shape}, as they are written`, () => writeFolder(lab, files));
    await timeAdded(lab, shape, (added) => () => writeFolder(lab, added));
  },
  "validate-usual": validated("100 machines to a file", usual),
  "validate-huge": validated("one huge file", huge),
  "validate-list": validated("one JSON list", oneList),
  "validate-tiny": validated("a file for each machine", tiny),
  async apply(lab) {
    await writeFolder(lab, usual());
    await timeFleet(lab, "apply -f", () => lab.drover("apply", "-f", lab.clone));
    await timeCommand("apply -f again, with nothing to change", () => lab.drover("apply", "-f", lab.clone));
  },
};

for (const shape of positionals.length > 0 ? positionals : Object.keys(SHAPES)) await withLab(SHAPES[shape]);
