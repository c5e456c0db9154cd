// Where the time of one more machine goes, as a request or as a commit. --machines sets the size of the fleet.
import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { BETWEEN_SINGLES_MS, forAll, Http, namesOf, SINGLES } from "./compare/load.js";
import { EDITED_FILE, foldersFor, manifest } from "./fleet.js";
import { commitOneMore, stage, untilRunning } from "./git-steps.js";
import { NODE_ARGS, withLab } from "./lab.js";
import { monotonicMs, printTimeline } from "./steps/timeline.js";

const { values } = parseArgs({ options: { machines: { type: "string", default: "10000" } } });
const machines = Number(values.machines);
const COMMITS = 15;
const POOL_REQUESTS = 1000;
const SETTLE_MS = 2000;
const API = "/apis/drover/v1";

async function spanOf(work) {
  const start = monotonicMs();
  await work();
  return [start, monotonicMs()];
}

/** As in the comparison, they follow requests that make pools, so the server's HTTP code has been compiled. */
async function timeRequests(api, running) {
  const spare = { driver: "simulated", limits: { machines: 0 } };
  const createPool = (name) => api.send("POST", `${API}/machinepools`, manifest("MachinePool", name, spare));
  await forAll(namesOf("spare", POOL_REQUESTS), createPool);
  await sleep(SETTLE_MS);
  const spans = [];
  for (const name of namesOf("single", SINGLES)) {
    const machine = manifest("Machine", name, { class: "small" });
    const create = () => api.send("POST", `${API}/namespaces/default/machines`, machine);
    spans.push(await spanOf(() => Promise.all([running(1), create()])));
    await sleep(BETWEEN_SINGLES_MS);
  }
  return spans;
}

async function timeCommits(lab, files, running) {
  const spans = [];
  for (const name of namesOf("extra", COMMITS)) {
    const moveBranch = await commitOneMore(lab, files, EDITED_FILE, name);
    spans.push(await spanOf(() => Promise.all([running(1), moveBranch()])));
  }
  return spans;
}

async function timeBareServer(folder) {
  const server = fork(path.join(import.meta.dirname, "steps/bare-server.js"), [path.join(folder, "bare.log")]);
  const api = new Http((await once(server, "message"))[0]);
  printTimeline("a bare server", await timeRequests(api, await api.arrivals("/?")), []);
}

NODE_ARGS.push(`--import=${path.join(import.meta.dirname, "steps/marks.js")}`);
await withLab(async (lab) => {
  const files = foldersFor(machines);
  await lab.commit(files);
  await untilRunning(lab, machines, await stage(lab));
  const api = new Http(lab.url, { token: lab.token });
  const running = await api.arrivals(`${API}/machines?fieldSelector=status.state%3DRunning`);
  await running(machines);
  await sleep(SETTLE_MS + machines / 20);
  const commits = await timeCommits(lab, files, running);
  const requests = await timeRequests(api, running);
  // The watches fail as their servers go.
  process.on("unhandledRejection", () => {});
  await lab.stop();
  const marks = JSON.parse(readFileSync(path.join(lab.env.XDG_STATE_HOME, "marks.json")));
  printTimeline("a commit", commits, marks);
  printTimeline("a request", requests, marks);
  await timeBareServer(lab.env.XDG_STATE_HOME);
});
process.exit();
