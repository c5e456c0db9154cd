// A fleet too large for the peers: its first sync, one more machine, a restart, rest, and its deletion.
// --machines sets the size, and --skip leaves out any of tenth, commit, restart, idle and delete.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { EDITED_FILE, foldersFor } from "./fleet.js";
import { stage, timeSingleCommits, untilRunning } from "./git-steps.js";
import { median, report, withLab } from "./lab.js";

const { values } = parseArgs({
  options: {
    machines: { type: "string", default: "100000" },
    skip: { type: "string", default: "" },
    // Long enough for one comparison of the inventory.
    idle: { type: "string", default: "330" },
  },
});
const machines = Number(values.machines);
const wants = (part) => !values.skip.split(",").includes(part);
const TICKS_PER_SECOND = 100;

/** Joins as a host without pools. Its `beat` resolves when the server has answered one heartbeat. */
async function joinAsHost(lab) {
  const headers = { authorization: `Bearer ${lab.token}`, connection: "Upgrade", upgrade: "drover-stream" };
  const [, socket] = await once(http.get(`${lab.url}/apis/drover/v1/hosts/probe/link`, { headers }), "upgrade");
  const lines = createInterface({ input: socket.setNoDelay() })[Symbol.asyncIterator]();
  const ask = async (message) => {
    socket.write(`${JSON.stringify(message)}\n`);
    for (let type; type !== "heard"; ) {
      const { value = '{"type":"refused"}' } = await lines.next();
      type = JSON.parse(value).type;
      if (type === "refused") throw new Error(`the server dropped the host: ${value}`);
    }
  };
  await ask({ type: "hello", claim: { identity: "probe", seen: 0 }, run: "probe", hello: { drivers: [] } });
  return { beat: () => ask({ type: "beat" }), leave: () => socket.destroy() };
}

/** Runs `work`, and prints the longest that each kind of caller had to wait meanwhile. */
async function withProbes(lab, during, work) {
  const host = await joinAsHost(lab);
  const probes = {
    "/readyz": async () => text((await once(http.get(`${lab.url}/readyz`), "response"))[0]),
    "an API read": () => lab.call("GET", "sources/default"),
    "a heartbeat": host.beat,
  };
  let working = true;
  const longestWait = async (probe) => {
    let longest = 0;
    for (; working; await sleep(25)) {
      const asked = performance.now();
      await probe();
      longest = Math.max(longest, performance.now() - asked);
    }
    return longest;
  };
  const finished = work().finally(() => {
    working = false;
  });
  const [result, ...waits] = await Promise.all([finished, ...Object.values(probes).map(longestWait)]);
  host.leave();
  for (const [index, name] of Object.keys(probes).entries())
    report(`longest wait for ${name} during ${during}`, [waits[index]], "ms", 250);
  return result;
}

async function firstSync(lab, files, size, around = (work) => work()) {
  await lab.commit(files);
  const moveBranch = await stage(lab);
  return (await around(() => untilRunning(lab, size, moveBranch))) / 1000;
}

const revisionOf = async (lab) => Number((await lab.call("GET", "sources")).metadata.resourceVersion);

async function untilQuiet(lab) {
  for (let before, now = await revisionOf(lab); now !== before; [before, now] = [now, await revisionOf(lab)])
    await sleep(1000);
}

function cpuSeconds(lab) {
  const fields = readFileSync(`/proc/${lab.pid}/stat`, "utf8").split(") ")[1].split(" ");
  // User and system time, of the server and of the git processes that it has run.
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

async function timeCommits(lab, files) {
  const small = await withLab(async (other) => {
    const few = foldersFor(100);
    await firstSync(other, few, 100);
    return timeSingleCommits(other, few, EDITED_FILE);
  });
  const large = await timeSingleCommits(lab, files, EDITED_FILE);
  report("one more machine in a fleet of 100, ref update to Running", small, "ms");
  report("one more machine, ref update to Running", large, "ms", 150);
  report("that against the fleet of 100", [median(large) / median(small)], "times", 2);
  return large.length;
}

async function timeRestart(lab) {
  await untilQuiet(lab);
  const before = await revisionOf(lab);
  await lab.stop();
  const started = performance.now();
  await lab.start();
  await lab.call("GET", "namespaces/default/machines/machine-0");
  report("restart, until a machine can be read", [(performance.now() - started) / 1000], "s", 8);
  const probed = lab.withStallProbe(async () => {
    await lab.drover("sync");
    await untilQuiet(lab);
  });
  report("longest wait for /readyz after the restart", [(await probed).stallMs], "ms", 250);
  report("written by the restart", [(await revisionOf(lab)) - before], "revisions", 0);
  report("peak memory after the restart", [lab.peakMiB()], "MiB", 2048);
}

async function measureIdle(lab) {
  await untilQuiet(lab);
  await sleep(5000);
  const before = cpuSeconds(lab);
  await sleep(values.idle * 1000);
  report(`idle for ${values.idle} s`, [(100 * (cpuSeconds(lab) - before)) / values.idle], "% of a core", 2);
}

async function timeDeletion(lab, count) {
  await lab.git("rm", "-rq", "machines");
  await lab.commit({});
  const moveBranch = await stage(lab);
  await withProbes(lab, "the deletion", async () => {
    const started = performance.now();
    await moveBranch();
    let hold;
    for (; !hold; await sleep(25)) hold = (await lab.call("GET", "sources/default")).status.hold;
    report("deleting every machine, ref update to held", [(performance.now() - started) / 1000], "s");
    const approve = () => lab.call("POST", "sources/default/approve", { digest: hold.digest });
    report("approval to gone", [(await lab.timeUntil("machines", "", count, approve, "DELETED")) / 1000], "s");
  });
  report("peak memory with the deletion", [lab.peakMiB()], "MiB", 2048);
}

const tenth = wants("tenth") && (await withLab((lab) => firstSync(lab, foldersFor(machines / 10), machines / 10)));
if (tenth) report(`first sync of ${machines / 10} machines`, [tenth], "s");
await withLab(async (lab) => {
  const files = foldersFor(machines);
  const seconds = await firstSync(lab, files, machines, (work) => withProbes(lab, "the first sync", work));
  report(`first sync of ${machines} machines, ${2 * machines} attachments, ${machines / 10} pools`, [seconds], "s");
  if (tenth) report("that against a tenth of the fleet", [seconds / tenth], "times", 12);
  await untilQuiet(lab);
  report("peak memory", [lab.peakMiB()], "MiB", 2048);
  const added = wants("commit") ? await timeCommits(lab, files) : 0;
  if (wants("restart")) await timeRestart(lab);
  if (wants("idle")) await measureIdle(lab);
  if (wants("delete")) await timeDeletion(lab, machines + added);
});
