// Hands waiting machines to the scheduler in batches. A placement and the room it takes are one write.
import { no, withReady } from "../resources/conditions.ts";
import { specOf } from "../resources/kind.ts";
import { Machine, MachinePool } from "../resources/registry.ts";
import { sameJson } from "../resources/same-json.ts";
import type { Constraints, Pool } from "../scheduler/constraints.ts";
import { placeBatch } from "../scheduler/place-batch.ts";
import type { Budget } from "../scheduler/room.ts";
import { normal, recordEvent, warning } from "../store/events.ts";
import { type Draft, defineIndex, type View } from "../store/view.ts";
import { budgetsOf, hostOf, poolVerdict } from "./capacity.ts";
import { BATCH_SIZE, type Context, type Controller, isDeleting, isRedeclared, watch } from "./controller.ts";
import { Recoveries } from "./hosts/recovery.ts";
import { advanceMachine } from "./machine/advance.ts";
import { freesRoom, placedAt } from "./machine/placement.ts";
import { Hosts, Machines, type StoredMachine, Strays, withInternal } from "./tables.ts";

/** Machines that were refused are looked at again only when the pools change, so a full fleet does not slow new ones. */
const FRESH = "fresh";
const REFUSED = "refused";

function queuesOf({ internal }: StoredMachine): string[] {
  return internal?.request ? [internal.request.refused ? REFUSED : FRESH] : [];
}

const waiting = defineIndex(Machines, queuesOf, ({ internal }) => internal?.request);

export function poolsIn(view: View): Pool[] {
  const hostUse = new Map<string, Budget["used"]>();
  return Array.from(view.all(MachinePool), (pool) => ({
    name: pool.metadata.name,
    host: hostOf(pool),
    driver: specOf(MachinePool, pool).driver,
    ready: !isDeleting(pool) && poolVerdict(view, pool).status === "True",
    drained: pool.status.drain !== undefined,
    labels: pool.metadata.labels ?? {},
    taints: specOf(MachinePool, pool).taints,
    budgets: budgetsOf(view, pool, hostUse),
  }));
}

interface Demand {
  machine: StoredMachine;
  constraints: Constraints;
}

/** Eviction asks with this too, so that a machine that moves keeps to the same rules as a new one. */
export function demandOf(machine: StoredMachine, { needs, volumes }: Pick<Constraints, "needs" | "volumes">): Demand {
  const { pool, poolSelector: selector, tolerations, image } = specOf(Machine, machine);
  return { machine, constraints: { needs, pool, selector, tolerations, hasImage: image !== undefined, volumes } };
}

function* demandsIn(view: View, queue: string): Iterable<Demand> {
  for (const key of view.keys(waiting, queue)) {
    const machine = view.get(Machines, key) as StoredMachine;
    const { request } = machine.internal ?? {};
    if (request && !isDeleting(machine)) yield demandOf(machine, request);
  }
}

function refuse(draft: Draft, machine: StoredMachine, reason: string, { clock }: Context): void {
  const request = machine.internal?.request;
  const marked =
    request && !request.refused ? withInternal(machine, { request: { ...request, refused: true } }) : machine;
  draft.put(withReady(marked, no("Unschedulable", reason), clock));
  if (marked !== machine) recordEvent(draft, clock, machine, warning("Unschedulable", reason));
}

export const schedulingController: Controller = {
  name: "scheduling",
  watches: [
    watch(Machines, (change) => {
      if (freesRoom(change)) return [REFUSED, FRESH];
      return change.after &&
        change.after.internal?.request !== change.before?.internal?.request &&
        (!change.before || !change.after.internal?.request?.refused)
        ? queuesOf(change.after)
        : undefined;
    }),
    watch(MachinePool, (change) =>
      isRedeclared(change) ||
      change.before?.status.drain !== change.after?.status.drain ||
      !sameJson(change.before?.metadata.labels, change.after?.metadata.labels)
        ? [REFUSED]
        : undefined,
    ),
    watch(Recoveries, () => [REFUSED]),
    watch(Hosts, () => [REFUSED]),
    watch(Strays, () => [REFUSED]),
  ],
  reconcile(draft, queue, context) {
    if (draft.count(waiting, queue) === 0) return;
    let written = 0;
    for (const { demand, pool, reason } of placeBatch(demandsIn(draft, queue), poolsIn(draft))) {
      const { machine, constraints } = demand;
      const { revision } = draft;
      if (pool) {
        const site = { host: pool.host, driver: pool.driver, pool: pool.name };
        const placed = placedAt(machine, { ...site, size: constraints.needs });
        advanceMachine(draft, placed, context);
        const label = pool.driver === "simulated" ? "simulated pool" : "pool";
        recordEvent(draft, context.clock, machine, normal("Scheduled", `placed on ${label} ${pool.name}`));
      } else {
        refuse(draft, machine, reason, context);
      }
      if (draft.revision !== revision && ++written === BATCH_SIZE) return "again";
    }
  },
};
