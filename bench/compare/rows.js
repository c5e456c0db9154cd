// From the trials' figures to the comparison. Where a figure comes from several workloads, drover's worst stands against
// each peer's best.
import { median, shown, spreadOf } from "../lab.js";
import { SYSTEMS } from "./systems.js";

/** The size that the goals are set for. */
export const GOAL_SIZE = { machines: 10_000, pools: 1000 };

const SHARED = ["files", "requests", "count"];
const TITLES = {
  files: "One push or apply of YAML files",
  requests: "A request for each machine, 64 at a time",
  count: "One object with a count",
  attachments: "One push, with a volume and a NIC for each",
};

const timeOf = (workload, goal) => ({
  title: TITLES[workload],
  figure: "seconds",
  unit: "s",
  workloads: [workload],
  goal,
});

/** `goal` is the least ratio of the best peer to drover. */
const ROWS = [
  timeOf("files", 20),
  timeOf("requests", 10),
  timeOf("count", 15),
  { title: "One more machine, median", figure: "singleMs", unit: "ms", workloads: SHARED, goal: 2 },
  { title: "Peak memory", figure: "peakMiB", unit: "MiB", workloads: SHARED, goal: 2 },
  { title: "Empty server ready", figure: "readySeconds", unit: "s", workloads: SHARED, goal: 2 },
  timeOf("attachments"),
  ...Object.keys(TITLES).flatMap((workload) => [
    { title: `Peak memory, ${workload}`, figure: "peakMiB", unit: "MiB", workloads: [workload] },
    { title: `Longest wait for /readyz, ${workload}`, figure: "stallMs", unit: "ms", workloads: [workload] },
  ]),
];

export const GOAL_COUNT = ROWS.filter(({ goal }) => goal).length;

function cellOf(trials, system, { figure, workloads }) {
  const samples = workloads
    .map((workload) => trials.filter((trial) => trial.system === system && trial.workload === workload))
    .map((runs) => runs.flatMap((trial) => trial[figure] ?? []))
    .filter((values) => values.length > 0)
    .sort((one, other) => median(one) - median(other));
  const values = samples.at(system === "drover" ? -1 : 0);
  return values ? [{ system, title: SYSTEMS[system].title, values, median: median(values) }] : [];
}

export function rowsOf({ trials, machines, pools }) {
  const atGoalSize = machines === GOAL_SIZE.machines && pools === GOAL_SIZE.pools;
  return ROWS.flatMap((row) => {
    const cells = Object.keys(SYSTEMS).flatMap((system) => cellOf(trials, system, row));
    if (cells.length === 0) return [];
    const [first, ...peers] = cells;
    const compared = first.system === "drover" && peers.length > 0;
    const ratio = compared ? Math.min(...peers.map((peer) => peer.median)) / first.median : undefined;
    return { ...row, cells, ratio, met: compared && row.goal && atGoalSize ? ratio >= row.goal : undefined };
  });
}

export function describeRun({ machines, pools, runs, hardware, trials }) {
  const versions = new Map(trials.map(({ system, version }) => [SYSTEMS[system].title, version]));
  return [
    `${machines.toLocaleString("en")} machines on ${pools.toLocaleString("en")} pools`,
    `${runs === 1 ? "One run" : `Medians of ${runs} runs`} on ${hardware.cores} cores, ${hardware.cpu}`,
    Array.from(versions, (pair) => pair.join(" ")).join("; "),
  ];
}

export function printRows(results, rows) {
  console.log(`\n${describeRun(results).join(". ")}.\n`);
  for (const { title, unit, cells, ratio, goal, met } of rows) {
    const verdict = met === undefined ? "" : `: ${met ? "met" : "MISSED"}`;
    const comparison = ratio && goal ? `. Ratio to the best peer ${shown(ratio)}, goal ${goal}${verdict}` : "";
    console.log(
      `${title}: ${cells.map((cell) => `${cell.title} ${spreadOf(cell.values, unit)}`).join("; ")}${comparison}`,
    );
  }
  console.log(LEFT_OUT);
}

const LEFT_OUT = `
Left out: guests, agents and kubelets; replication; a real network; the memory of git push and kubectl. The peers only
place their machines, while drover's reach Running on simulated pools. Only Kubernetes speaks TLS here, as it must, and
only Nomad checks no token. Both peers do much that drover does not.`;
