// One workload on one fresh system. Runs inside a new network namespace, where fixed ports cannot clash, and prints JSON.
import { networkInterfaces } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { longestStall, median } from "../lab.js";
import { BETWEEN_SINGLES_MS, MACHINES_PER_POOL, namesOf, SINGLES } from "./load.js";
import { Processes } from "./processes.js";
import { SYSTEMS } from "./systems.js";

const SETTLE_MS = 1500;
const LONGEST_TRIAL_MS = 20 * 60_000;

async function millisecondsOf(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

function checkPlacements(pools, expected) {
  if (pools.length !== expected) throw new Error(`${pools.length} machines are placed, not ${expected}`);
  const counts = new Map();
  for (const pool of pools) counts.set(pool, (counts.get(pool) ?? 0) + 1);
  for (const [pool, count] of counts)
    if (!pool || count > MACHINES_PER_POOL) throw new Error(`the pool ${pool} has ${count} machines`);
}

async function measure(processes, { system: name, workload, machines, pools, stalls }) {
  const system = await SYSTEMS[name].start(processes, workload);
  const readySeconds = (performance.now() - processes.firstStartedAt) / 1000;
  await system.addPools(namesOf("pool", pools));
  const placeAll = await system.prepare(namesOf("machine", machines));
  await sleep(SETTLE_MS);

  const before = processes.cpuSeconds();
  const placing = millisecondsOf(placeAll);
  const stallMs = stalls ? await longestStall(system.url, placing) : undefined;
  const seconds = (await placing) / 1000;
  const after = processes.cpuSeconds();
  await sleep(SETTLE_MS);

  const singles = [];
  for (const single of namesOf("single", SINGLES)) {
    singles.push(await millisecondsOf(() => system.placeOne(single)));
    await sleep(BETWEEN_SINGLES_MS);
  }
  // Before the reading back, which is no part of the work.
  const peakMiB = processes.peakMiB();
  checkPlacements(await system.placements(), machines + SINGLES);
  return {
    version: await system.version(),
    readySeconds,
    seconds,
    singleMs: median(singles),
    peakMiB,
    stallMs,
    serverCpuSeconds: after.servers - before.servers,
    clientCpuSeconds: after.clients - before.clients,
  };
}

if (Object.keys(networkInterfaces()).length > 0) throw new Error("a trial needs a network namespace of its own");
const processes = new Processes();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));
// Standard input ends when the benchmark does.
process.stdin.resume().on("end", () => process.exit(1));
setTimeout(() => {
  throw new Error("the trial is taking too long");
}, LONGEST_TRIAL_MS);

await processes.run("ip", ["link", "set", "lo", "up"]);
const figures = await measure(processes, JSON.parse(process.argv[2]));
// From here on only the watches can fail, as their servers go.
process.on("unhandledRejection", () => {});
await processes.stop();
process.stdout.write(JSON.stringify(figures), () => process.exit(0));
