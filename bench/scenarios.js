// Runs a benchmark's scenarios, each on a fresh server, and prints every figure with its spread over the runs.
// Usage: node bench/NAME.js [SCENARIO...] [--machines 10000] [--runs 3]
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { cpuSecondsOf } from "./compare/processes.js";
import { manifest } from "./fleet.js";
import { report, withLab } from "./lab.js";

const USUAL_MACHINES = 10_000;
const LONGEST_STALL_MS = 250;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { machines: { type: "string", default: `${USUAL_MACHINES}` }, runs: { type: "string", default: "3" } },
});
const figures = new Map();

export const MACHINES = Number(values.machines);
export const POOLS = Math.ceil(MACHINES / 10);
export const MACHINES_ROUTE = "namespaces/default/machines";
export const SMALL = manifest("MachineClass", "small", { cpu: 2, memory: "4Gi" });

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

function labelled(object, labels) {
  return { ...object, metadata: { ...object.metadata, labels } };
}

export const machine = (name, spec, labels) => labelled(manifest("Machine", name, { class: "small", ...spec }), labels);

export const pool = (name, spec, labels) =>
  labelled(
    manifest("MachinePool", name, { driver: "simulated", limits: { cpu: 64, memory: "256Gi" }, ...spec }),
    labels,
  );

export const untilRunning = (lab, count, action) => lab.timeUntil("machines", "status.state=Running", count, action);

export const apply = (lab, items) => lab.call("POST", "apply", { items });

/** Resolves once the server has for a while used little more CPU than answering /readyz takes. */
export async function untilQuiet(lab) {
  for (let before = -1; cpuSecondsOf(lab.pid) - before > 0.05; await sleep(300)) before = cpuSecondsOf(lab.pid);
}

/** Applies the objects, and waits until every machine among them is Running. */
export async function populate(lab, items) {
  await untilRunning(lab, items.filter(({ kind }) => kind === "Machine").length, () => apply(lab, [SMALL, ...items]));
  await untilQuiet(lab);
}

export function note(name, value, unit, target) {
  if (!figures.has(name)) figures.set(name, { values: [], unit, target });
  figures.get(name).values.push(value);
}

export async function millisecondsOf(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Notes how long the work takes, how long it keeps others waiting, and the server's CPU until it is quiet again. */
export async function timed(lab, name, work) {
  const cpuBefore = cpuSecondsOf(lab.pid);
  const { result, stallMs } = await lab.withStallProbe(async () => {
    const elapsed = await millisecondsOf(work);
    await untilQuiet(lab);
    return elapsed;
  });
  note(name, result, "ms");
  note(`${name}\n  server's CPU`, (cpuSecondsOf(lab.pid) - cpuBefore) * 1000, "ms");
  note(`${name}\n  longest wait for /readyz`, stallMs, "ms", LONGEST_STALL_MS);
}

export async function runScenarios(scenarios, serveArgs) {
  const names = positionals.length > 0 ? positionals : Object.keys(scenarios);
  if (names.some((name) => !Object.hasOwn(scenarios, name)))
    throw new Error(`the scenarios are ${Object.keys(scenarios).join(", ")}`);
  for (const name of names) {
    for (let run = 0; run < Number(values.runs); run++) await withLab(scenarios[name], serveArgs);
    for (const [title, { values, unit, target }] of figures) report(title.split("\n").at(-1), values, unit, target);
    figures.clear();
  }
}
