// The scheduler alone, with no store or API: a fleet with mixed constraints, and one with thousands of selectors.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { build } from "esbuild";
import { report } from "./lab.js";

const POOLS = 10_000;
const MACHINES = 100_000;
const RUNS = 5;
const GIB = 2 ** 30;

const folder = mkdtempSync(path.join(tmpdir(), "drover-bench-"));
const outfile = path.join(folder, "scheduler.mjs");
const contents = 'export * from "./place-batch.ts"; export * from "./fleet.ts";';
const stdin = { contents, resolveDir: path.join(import.meta.dirname, "../src/scheduler") };
await build({ stdin, outfile, bundle: true, format: "esm", platform: "node" });
const { Fleet, placeBatch } = await import(outfile);
rmSync(folder, { recursive: true });

/** One in 10 has GPUs and a taint, and one in 7 is arm64. */
function poolOf(index) {
  const gpu = index % 10 === 0;
  const capacity = { cpu: 64_000 * (1 + (index % 2)), memory: 256 * GIB, disk: 2000 * GIB, machines: 40 };
  return {
    name: `pool-${index}`,
    host: `host-${index}`,
    driver: "simulated",
    architecture: index % 7 === 0 ? "arm64" : "amd64",
    ready: true,
    labels: { zone: `z${index % 3}`, rack: `r${index % 2500}` },
    taints: gpu ? [{ key: "gpu", value: "", effect: "NoSchedule" }] : [],
    budgets: [{ capacity: gpu ? { ...capacity, gpu: 8 } : capacity, used: {} }],
  };
}

function demandOf(index, constraints) {
  const cores = [1, 2, 4, 8][index % 4];
  const needs = { cpu: cores * 1000, memory: cores * 2 * GIB, disk: 20 * GIB, machines: 1, ...constraints.needs };
  return {
    constraints: {
      selector: {},
      tolerations: [],
      hasImage: true,
      volumes: [],
      architectures: [],
      ...constraints,
      needs,
    },
  };
}

const tolerations = [{ key: "gpu", operator: "Exists", value: "", effect: "" }];
const usable = (index) => (index * 10 + 1) % POOLS;

/** Of every 25 machines, how many have which constraint. */
const MIX = [
  [8, () => ({})],
  [7, (index) => ({ selector: { zone: `z${index % 3}` } })],
  [3, (index) => ({ spread: { label: "zone", group: `hard-${index % 97}`, hard: true } })],
  [2, (index) => ({ spread: { label: "rack", group: `soft-${index % 7}`, hard: false } })],
  [2, () => ({ architectures: ["arm64"] })],
  [1, () => ({ needs: { gpu: 1 }, tolerations })],
  [1, (index) => ({ selector: { rack: `r${usable(index % 249) % 2500}` } })],
  [1, (index) => ({ volumes: [{ host: `host-${usable(index % 997)}`, driver: "simulated" }] })],
].flatMap(([share, make]) => Array(share).fill(make));

function time(name, demands, target) {
  const times = [];
  let placed;
  for (let run = 0; run < RUNS; run++) {
    const pools = Array.from({ length: POOLS }, (_, index) => poolOf(index));
    placed = 0;
    const started = performance.now();
    const fleet = new Fleet();
    for (const pool of pools) fleet.set(pool);
    for (const { pool } of placeBatch(demands, fleet, () => [])) if (pool) placed++;
    times.push(performance.now() - started);
  }
  report(`${name} on ${POOLS} pools, ${placed} placed`, times, "ms", target);
}

const fleetOf = (constraintsOf) =>
  Array.from({ length: MACHINES }, (_, index) => demandOf(index, constraintsOf(index)));

time(
  `${MACHINES} machines with mixed constraints`,
  fleetOf((index) => MIX[index % MIX.length](index)),
  1000,
);
time(
  `${MACHINES} machines with 2,500 selectors`,
  fleetOf((index) => ({ selector: { rack: `r${index % 2500}` }, tolerations })),
);
