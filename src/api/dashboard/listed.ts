// An object as one row: the columns of `drover get`, and how it is doing.
import { stateOf } from "../../resources/describe.ts";
import { counterCells } from "../../resources/kinds/machine-pool.ts";
import { conditionOf, isReady, type Resource, refOf } from "../../resources/object.ts";
import { type Amount, amountIn, type Pool, type PoolCounters } from "../../resources/pool-totals.ts";
import { kindOf, MachinePool } from "../../resources/registry.ts";
import type { Cells, Listed, Meter, PoolUse, StateCount, Tone } from "../../resources/screens.ts";
import { redact } from "../../resources/sensitive.ts";

/** By the reason why an object is not ready. Any other is a fault. */
const REASONS: Partial<Record<Tone, string[]>> = {
  busy: [
    "Building",
    "Fetching",
    "Moving",
    "Provisioning",
    "Restoring",
    "RollingOut",
    "Scaling",
    "Scheduling",
    "Starting",
    "Terminating",
    "Updating",
  ],
  warn: [
    "Drifted",
    "Frozen",
    "Held",
    "NeedsApproval",
    "NotReady",
    "Protected",
    "Throttled",
    "Unschedulable",
    "Waiting",
    "WaitingForCluster",
    "WaitingForSecret",
  ],
};
const TONES = new Map(Object.entries(REASONS).flatMap(([tone, all]) => all.map((reason) => [reason, tone as Tone])));

/** A word for any object, though only machines have states of their own. */
export function stateWordOf(object: Resource): string {
  const state = stateOf(object);
  if (state) return state;
  if (isReady(object)) return "Ready";
  const ready = conditionOf(object, "Ready");
  return !ready || ready.status === "True" ? "Updating" : ready.reason;
}

export function toneOf(object: Resource): Tone {
  if (isReady(object)) return stateOf(object) === "Stopped" ? "idle" : "good";
  const ready = conditionOf(object, "Ready");
  // One that is ready as it was declared before has yet to be looked at again.
  return !ready || ready.status === "True" ? "busy" : (TONES.get(ready.reason) ?? "bad");
}

const METERS: Record<string, Amount> = { Machines: "machines", CPU: "cpu", Memory: "memory", Disk: "disk" };

export function metersOf(counters: PoolCounters): Meter[] {
  const cells = counterCells(counters);
  return Object.entries(METERS).flatMap(([label, amount]) => {
    const [used = 0, most] = [counters.resources, counters.capacity].map((each) => amountIn(each, amount));
    const text = cells[label];
    return text ? { label, text, share: most === undefined ? undefined : most > 0 ? used / most : 1 } : [];
  });
}

function useOf({ spec, status }: Pool): PoolUse {
  const taints = (spec.taints ?? []).map(({ key, value, effect }) => `${key}${value ? `=${value}` : ""}:${effect}`);
  return { meters: metersOf(status), taints };
}

/** JSON would drop a cell without a value, and with it the order of the columns. */
export function inFull(cells: Cells): Cells {
  return Object.fromEntries(Object.entries(cells).map(([heading, cell]) => [heading, cell ?? ""]));
}

export function listed(object: Resource): Listed {
  const { Ready: _, State: __, ...cells } = kindOf(object).columns(redact(object) as never);
  const pool = object.kind === MachinePool.kind ? (object as Pool) : undefined;
  return {
    ref: refOf(object),
    tone: toneOf(object),
    state: stateWordOf(object),
    createdAt: object.metadata.creationTimestamp,
    cells: inFull(pool ? { Host: pool.spec.host, ...cells } : cells),
    use: pool && useOf(pool),
  };
}

/** By name, so that a count keeps its place while it changes. */
export function stateCounts(counts: Map<string, number>): StateCount[] {
  return [...counts.keys()].sort().flatMap((state) => {
    const count = counts.get(state) ?? 0;
    return count > 0 ? { state, count } : [];
  });
}
