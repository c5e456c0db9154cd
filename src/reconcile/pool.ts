// Keeps each pool's status: whether it can take machines, and how much it holds.
import { withReady, withStatus } from "../resources/conditions.ts";
import { specOf } from "../resources/kind.ts";
import { formatBytes } from "../resources/quantity.ts";
import { MachinePool } from "../resources/registry.ts";
import type { Budget } from "../scheduler/room.ts";
import { type Amounts, type Change, defineIndex } from "../store/view.ts";
import { budgetsOf, hostOf, MILLICORES, poolVerdict, type StoredPool } from "./capacity.ts";
import { type Controller, isDeleting, ownKeyIfRedeclared, watch } from "./controller.ts";
import { watchHold } from "./hosts/recovery.ts";
import { Hosts, Machines, type Placement, type StoredMachine, Strays } from "./tables.ts";

export const poolsByHost = defineIndex(
  MachinePool,
  (pool) => [hostOf(pool), `${hostOf(pool)}/${specOf(MachinePool, pool).driver}`],
  (pool) => pool.spec,
);

type Shown = StoredPool["status"]["resources"];

function shown({ cpu, memory, machines, ...extended }: Amounts): Partial<Shown> {
  return {
    cpu: cpu === undefined ? undefined : cpu / MILLICORES,
    memory: memory === undefined ? undefined : formatBytes(memory),
    machines,
    extended: Object.keys(extended).length > 0 ? extended : undefined,
  };
}

function tightestCaps([own, ...shared]: [Budget, ...Budget[]]): Amounts {
  const caps = { ...own.capacity };
  for (const { capacity } of shared) {
    for (const [name, most] of Object.entries(capacity)) caps[name] = Math.min(most, caps[name] ?? most);
  }
  return caps;
}

/** The placements before and after, if they differ. */
export function changedPlacements({ before, after }: Change<StoredMachine>): Placement[] {
  const [old, present] = [before?.internal?.placements, after?.internal?.placements];
  return old === present ? [] : [...(old ?? []), ...(present ?? [])];
}

export const poolController: Controller = {
  name: "pool",
  watches: [
    watch(MachinePool, ownKeyIfRedeclared),
    watchHold(MachinePool),
    watch(Hosts, ({ key }, view) => view.keys(poolsByHost, key)),
    watch(Machines, (change) => changedPlacements(change).map(({ pool }) => pool)),
    watch(Strays, ({ before, after }) => [(before ?? after)?.pool as string]),
  ],
  reconcile(draft, key, { clock }) {
    const pool = draft.get(MachinePool, key);
    if (!pool) return;
    const budgets = budgetsOf(draft, pool);
    const resources = shown({ cpu: 0, memory: 0, machines: 0, ...budgets[0].used }) as Shown;
    const counted = withStatus(pool, { resources, capacity: shown(tightestCaps(budgets)) });
    draft.put(isDeleting(pool) ? counted : withReady(counted, poolVerdict(draft, pool), clock));
  },
};
