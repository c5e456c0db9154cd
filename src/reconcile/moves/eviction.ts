// Empties the pools that are drained or tainted: begins each move that can begin, and has the other machines say why not.
import type { MoveWay, Obstacle } from "../../resources/drain.ts";
import { MachinePool, MachineSet } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import type { Pool } from "../../scheduler/constraints.ts";
import { recordEvent, warning } from "../../store/events.ts";
import { type Change, type Draft, defineIndex, type RowOf, type View } from "../../store/view.ts";
import { BATCH_SIZE, type Context, type Controller, isRedeclared, watch } from "../controller.ts";
import { advanceMachine } from "../machine/advance.ts";
import { freesRoom } from "../machine/placement.ts";
import { isSettled } from "../machine/status.ts";
import { spreadPoolOf } from "../scheduling/demand.ts";
import { relocationMirrors } from "../scheduling/relocation.ts";
import { mayDisrupt } from "../sets/budget.ts";
import { setUidOf } from "../sets/members.ts";
import {
  activePlacement,
  type Eviction,
  Hosts,
  Leftovers,
  Machines,
  type Placement,
  type StoredMachine,
  Strays,
  Volumes,
  withInternal,
} from "../tables.ts";
import { type Destination, destinationsFrom, platformOf, residentsOf } from "./destinations.ts";
import { withDrainStatus } from "./drain.ts";
import { EVICTING, evictingPools, isEvicting } from "./evicting.ts";
import { isLeftOver } from "./leftovers.ts";
import { begun, copiesByHost, disksOf, isCopying } from "./steps.ts";

const waitingByPool = defineIndex(
  Machines,
  ({ internal, status }) => {
    const pool = status.pool ?? "";
    return internal?.eviction ? [pool, `${pool} ${internal.eviction.reason}`] : [];
  },
  ({ internal }) => internal?.eviction,
);

/** Obstacles that do not pass by themselves, and so are worth a warning. */
const LASTING: Obstacle[] = ["NoRoom", "Pinned", "NeedsRestart"];

/** A guest that keeps dying never settles, yet all of it is there. */
function isAtRest(machine: StoredMachine): boolean {
  const { observed, wanted } = machine.internal ?? {};
  return isSettled(machine) || (observed?.revision === wanted?.revision && observed?.problem?.reason === "CrashLoop");
}

function delayOf(
  view: View,
  machine: StoredMachine,
  to: Pool,
  way: MoveWay,
  now: number,
): [Obstacle, string] | undefined {
  if (way === "local") return undefined;
  const from = activePlacement(machine) as Placement;
  const { setback, observed } = machine.internal ?? {};
  if (view.get(Hosts, from.host)?.silence) return ["Busy", `its disks are on host ${from.host}, which is silent`];
  if (setback && setback.until > now) return ["Retrying", `${setback.message}; it will be tried again`];
  if (!isAtRest(machine)) return ["Busy", observed?.problem?.message ?? "its host is still changing it"];
  if ([from.vmId, ...disksOf(machine).map(({ id }) => id)].some((id) => isLeftOver(view, to.host, id)))
    return ["Queued", `host ${to.host} has yet to remove an earlier copy`];
  if (!mayDisrupt(view, machine)) return ["Queued", "the maxUnavailable of its set lets no more members go for now"];
  const isBusy = (site: Placement | Pool): boolean =>
    view.count(copiesByHost, site.host) >= (platformOf(view, site)?.mostCopies ?? 0);
  return isBusy(from) || isBusy(to) ? ["Queued", "other machines are being copied first"] : undefined;
}

function sayWhy(draft: Draft, machine: StoredMachine, eviction: Eviction | undefined, context: Context): void {
  const old = machine.internal?.eviction;
  if (sameJson(old, eviction)) return;
  if (eviction && eviction.reason !== old?.reason && LASTING.includes(eviction.reason)) {
    const news = `it cannot leave pool ${machine.status.pool} yet: ${eviction.message}`;
    recordEvent(draft, context.clock, machine, warning("Evicting", news));
  }
  advanceMachine(draft, withInternal(machine, { eviction }), context);
}

/** A move holds back other changes, so one that came in the same commit goes first. Otherwise a plan would miss it. */
function isUpToDate(draft: Draft, machine: StoredMachine, context: Context): boolean {
  const { revision } = draft;
  advanceMachine(draft, machine, context);
  return draft.revision === revision;
}

function evict(draft: Draft, destination: Destination, context: Context): void {
  const { machine } = destination;
  if (!destination.pool) {
    const { obstacle, message, restarts } = destination;
    return void sayWhy(draft, machine, { reason: obstacle, message, restarts }, context);
  }
  const { pool, way } = destination;
  const delay = delayOf(draft, machine, pool, way, context.clock.now());
  const site = { host: pool.host, driver: pool.driver, pool: pool.name };
  if (delay) sayWhy(draft, machine, { reason: delay[0], message: delay[1], restarts: way === "restart" }, context);
  else if (isUpToDate(draft, machine, context)) {
    const moving = begun(draft, machine, site, way, context);
    // Room to grow is judged by what is stored, which has to include the new placement.
    advanceMachine(draft, mayGrow(destination) ? draft.put(moving) : moving, context);
  }
}

/** One that was waiting for room to grow takes it as soon as it is on its new pool, and the batch has not counted that. */
function mayGrow(destination: Destination): boolean {
  const { internal, status } = destination.machine;
  const waits = internal?.outgrown || status.conditions.some(({ reason }) => reason === "Waiting");
  return waits && destination.pool !== undefined && destination.way === "local";
}

function poolsWithWaiters(view: View, reason?: Obstacle): string[] {
  const termOf = (pool: string): string => (reason ? `${pool} ${reason}` : pool);
  return [...view.keys(evictingPools, EVICTING)].filter((pool) => view.count(waitingByPool, termOf(pool)) > 0);
}

function platformsOf(host: RowOf<typeof Hosts> | undefined): unknown {
  return Object.entries(host?.drivers ?? {}).map(([driver, health]) => [driver, health?.capacity?.platform]);
}

function concernedBy(change: Change<StoredMachine>, view: View): string[] | undefined {
  if (view.count(evictingPools, EVICTING) === 0) return undefined;
  const { before, after } = change;
  const own = [before, after]
    .flatMap((machine) => machine?.internal?.placements?.map(({ pool }) => pool) ?? [])
    .filter((pool) => isEvicting(view.get(MachinePool, pool)));
  const regroups = spreadPoolOf(before) !== spreadPoolOf(after);
  if (freesRoom(change) || regroups) return [...own, ...poolsWithWaiters(view)];
  const endsQueues = isCopying(before) !== isCopying(after) || (after && setUidOf(after));
  return endsQueues ? [...own, ...poolsWithWaiters(view, "Queued")] : own;
}

export const evictionController: Controller = {
  name: "eviction",
  watches: [
    watch(MachinePool, (change, view) => {
      const { key, before, after } = change;
      const sameLabels = before?.metadata.labels === after?.metadata.labels;
      if (!isRedeclared(change) && sameLabels && before?.status.drain === after?.status.drain) return undefined;
      if (view.count(evictingPools, EVICTING) === 0) relocationMirrors.delete(view);
      const matters = isEvicting(before) || isEvicting(after) || view.count(waitingByPool, key) > 0;
      return [...(matters ? [key] : []), ...poolsWithWaiters(view)];
    }),
    watch(Machines, concernedBy),
    watch(Volumes, ({ before, after }, view) => {
      const pool = (before ?? after)?.status.pool;
      return pool && view.get(MachinePool, pool)?.status.drain ? [pool] : undefined;
    }),
    watch(Hosts, ({ before, after }, view) => {
      // Which pools can take a guest follows from their hosts' platforms, and the kept rankings rest on that.
      if (!sameJson(platformsOf(before), platformsOf(after))) relocationMirrors.delete(view);
      return poolsWithWaiters(view);
    }),
    watch(Strays, (_, view) => poolsWithWaiters(view)),
    ...[Leftovers, MachineSet].map((table) => watch(table, (_, view) => poolsWithWaiters(view, "Queued"))),
  ],
  reconcile(draft, key, context) {
    const pool = draft.get(MachinePool, key);
    if (!pool) return;
    const residents = residentsOf(draft, key);
    const staying = new Set(residents);
    let written = 0;
    let soonest = Number.POSITIVE_INFINITY;
    for (const destination of destinationsFrom(draft, pool, residents)) {
      const { revision } = draft;
      if (destination.pool && !destination.stillFits()) {
        relocationMirrors.delete(draft);
        return "again";
      }
      staying.delete(destination.machine);
      evict(draft, destination, context);
      const restMs = (destination.machine.internal?.setback?.until ?? 0) - context.clock.now();
      if (restMs > 0) soonest = Math.min(soonest, restMs);
      if (draft.revision === revision) continue;
      if (++written === BATCH_SIZE || mayGrow(destination)) return "again";
    }
    for (const machine of staying) {
      if (!machine.internal?.eviction && !machine.internal?.setback) continue;
      advanceMachine(draft, withInternal(machine, { eviction: undefined, setback: undefined }), context);
    }
    draft.put(withDrainStatus(draft, pool, context.clock));
    return Number.isFinite(soonest) ? { againInMs: soonest } : undefined;
  },
};
