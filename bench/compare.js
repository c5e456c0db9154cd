// drover beside Kubernetes and Nomad. Every trial is one workload on a fresh system, in a network namespace of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { InvalidArgumentError, program } from "commander";
import { drawChart } from "./compare/chart.js";
import { MACHINES_PER_POOL, SINGLES } from "./compare/load.js";
import { GOAL_COUNT, GOAL_SIZE, printRows, rowsOf } from "./compare/rows.js";
import { SYSTEMS } from "./compare/systems.js";

const ROOT = path.join(import.meta.dirname, "..");
const WORKLOADS = ["files", "requests", "count", "attachments"];

function positive(written) {
  if (!/^[1-9]\d*$/.test(written)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(written);
}

const someOf = (known) => (written) => {
  const names = written.split(",");
  if (names.some((name) => !known.includes(name))) throw new InvalidArgumentError(`Choose from ${known.join(", ")}.`);
  return names;
};

const options = program
  .name("bench/run")
  .description("Time drover, Kubernetes and Nomad on the same work. NODE_ARGS go to drover's node, for profiling.")
  .addHelpText(
    "after",
    "\nTo tune one workload: node bench/compare.js --systems drover --workloads count --runs 1 --stalls",
  )
  .option("--runs <count>", "how often to repeat each trial", positive, 3)
  .option("--machines <count>", "machines to place", positive, GOAL_SIZE.machines)
  .option("--pools <count>", "pools to place them on (default: a tenth of the machines)", positive)
  .option("--systems <names>", "which to run", someOf(Object.keys(SYSTEMS)), Object.keys(SYSTEMS))
  .option("--workloads <names>", "which to run; only drover has attachments", someOf(WORKLOADS), WORKLOADS)
  .option("--stalls", "also ask drover for /readyz every 10 ms, which costs it some time")
  .option("--json <file>", "where every trial's figures go", path.join(ROOT, ".cache/bench/results.json"))
  .option("--chart <file>", "where the chart goes (default: docs/performance.svg, after a whole comparison)")
  .option("--from <file>", "run nothing: print and draw these earlier results")
  .parse()
  .opts();

/** A user who is not root gets the right to a network namespace from a user namespace. */
async function runTrial(trial) {
  const namespaces = process.getuid() === 0 ? ["--net"] : ["--net", "--map-root-user"];
  const command = [process.execPath, path.join(import.meta.dirname, "compare/trial.js"), JSON.stringify(trial)];
  const child = spawn("unshare", [...namespaces, ...command], { stdio: ["pipe", "pipe", "inherit"] });
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, "close")]);
  if (code !== 0) program.error(`${trial.system} failed on the workload ${trial.workload}`);
  return JSON.parse(output);
}

async function measure({ runs, machines, pools = Math.ceil(machines / 10), systems, workloads, stalls, json }) {
  if (machines + SINGLES > pools * MACHINES_PER_POOL)
    program.error(`${pools} pools have no room for ${machines} machines and then ${SINGLES} more`);
  const hardware = { cpu: os.cpus()[0].model, cores: os.availableParallelism(), memoryGiB: os.totalmem() / 2 ** 30 };
  const results = { machines, pools, runs, hardware, node: process.version, trials: [] };
  const pairs = workloads.flatMap((workload) =>
    systems.filter((name) => SYSTEMS[name].workloads.includes(workload)).map((system) => ({ system, workload })),
  );
  if (pairs.length === 0) program.error("none of these systems has any of these workloads");
  mkdirSync(path.dirname(json), { recursive: true });
  // The systems take turns, so that a slow spell of the machine falls on all alike.
  for (let run = 1; run <= runs; run++) {
    for (const pair of pairs) {
      const figures = await runTrial({ ...pair, machines, pools, stalls: stalls && pair.system === "drover" });
      results.trials.push({ ...pair, ...figures });
      writeFileSync(json, `${JSON.stringify(results, null, 2)}\n`);
      const { seconds, serverCpuSeconds, clientCpuSeconds, peakMiB } = figures;
      console.error(
        `run ${run} of ${runs}, ${pair.workload}, ${pair.system}: ${seconds.toFixed(2)} s, ${peakMiB.toFixed(0)} MiB;`,
        `CPU ${serverCpuSeconds.toFixed(2)} s in the servers and ${clientCpuSeconds.toFixed(2)} s in the clients`,
      );
    }
  }
  return results;
}

const results = options.from ? JSON.parse(readFileSync(options.from, "utf8")) : await measure(options);
const rows = rowsOf(results);
printRows(results, rows);
if (rows.some(({ met }) => met === false)) process.exitCode = 1;

const isWhole = rows.filter(({ met }) => met !== undefined).length === GOAL_COUNT;
const chart = options.chart ?? (isWhole ? path.join(ROOT, "docs/performance.svg") : undefined);
if (chart) writeFileSync(chart, drawChart(results, rows));
if (!options.from) console.log(`\nResults: ${options.json}`);
if (chart) console.log(`Chart: ${chart}`);
