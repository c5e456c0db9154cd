// Wakes the scheduler when a machine asks for a pool, or when anything changes that a refused one may wait for.

import { Image, MachineClass, MachinePool } from "../resources/registry.ts";
import { sameJson } from "../resources/same-json.ts";
import type { Change, View } from "../store/view.ts";
import { changedPlacements, poolsByHost } from "./capacity.ts";
import { Clusters, poolsByCluster } from "./cloud/tables.ts";
import { type Controller, isRedeclared, type Watch, watch } from "./controller.ts";
import { changedDiskPools } from "./disk-room.ts";
import { Recoveries } from "./hosts/recovery.ts";
import { ANY_LINE, lineOf, requestOf, spreadOf, spreadPoolOf, waiting } from "./scheduling/demand.ts";
import { Desk } from "./scheduling/desk.ts";
import { relocationMirrors } from "./scheduling/relocation.ts";
import { reservedBy } from "./scheduling/reservations.ts";
import { Round } from "./scheduling/round.ts";
import { Hosts, Machines, type StoredMachine, Strays, Volumes } from "./tables.ts";

/** One for the store and one for each fork of it, made when a machine first waits there. */
const desks = new WeakMap<View, Desk>();

const WAKE = ["round"];

function wakeIfAnyWaits(view: View): string[] | undefined {
  return view.count(waiting, ANY_LINE) > 0 ? WAKE : undefined;
}

function notePools(view: View, names: Iterable<string>): string[] | undefined {
  const desk = desks.get(view);
  const mirror = relocationMirrors.get(view);
  let wake: string[] | undefined;
  for (const name of names) {
    desk?.notePool(name);
    mirror?.note(name);
    wake ??= wakeIfAnyWaits(view);
  }
  return wake;
}

function noteEveryLine(view: View, ...what: Array<"retry" | "explain">): string[] | undefined {
  for (const each of what) desks.get(view)?.noteEveryLine(each);
  return wakeIfAnyWaits(view);
}

function regroups({ before, after }: Change<StoredMachine>): boolean {
  const old = spreadPoolOf(before);
  if (old !== spreadPoolOf(after)) return true;
  return old !== undefined && !!before && !!after && spreadOf(before)?.group !== spreadOf(after)?.group;
}

const machineWatches: Watch[] = [
  watch(Machines, ({ before, after }, view) => {
    const left = requestOf(before)?.refused && lineOf(before);
    if (left && view.count(waiting, left) === 0) desks.get(view)?.forget(left);
    if (!after || !requestOf(after) || lineOf(before) === lineOf(after)) return undefined;
    desks.get(view)?.noteWaiting(after);
    return WAKE;
  }),
  watch(Machines, (change, view) => {
    const old = reservedBy(change.before);
    const present = reservedBy(change.after);
    const placements = changedPlacements(change);
    const sites = old === present ? placements : [...(placements ?? []), ...old, ...present];
    if (!sites) return undefined;
    const names = sites.map(({ pool }) => pool);
    if (!desks.get(view)?.hasCounted(change)) return notePools(view, names);
    for (const name of names) relocationMirrors.get(view)?.note(name);
    return undefined;
  }),
  // Other machines' reasons name the one that room is kept for.
  watch(Machines, ({ before, after }, view) =>
    reservedBy(before).length > reservedBy(after).length ? noteEveryLine(view, "explain") : undefined,
  ),
  watch(Machines, (change, view) => {
    if (!regroups(change)) return undefined;
    desks.get(view)?.noteRegrouping();
    return wakeIfAnyWaits(view);
  }),
];

export const schedulingController: Controller = {
  name: "scheduling",
  watches: [
    ...machineWatches,
    watch(MachinePool, (change, view) => {
      const { key, before, after } = change;
      const same =
        before?.status.drain === after?.status.drain &&
        before?.status.driver === after?.status.driver &&
        sameJson(before?.metadata.labels, after?.metadata.labels);
      if (same && !isRedeclared(change)) return undefined;
      notePools(view, [key]);
      return noteEveryLine(view, "explain");
    }),
    watch(Recoveries, (_, view) => {
      desks.delete(view);
      relocationMirrors.delete(view);
      return wakeIfAnyWaits(view);
    }),
    watch(Hosts, ({ key }, view) => {
      notePools(view, view.keys(poolsByHost, key));
      return noteEveryLine(view, "explain");
    }),
    watch(Clusters, ({ key }, view) => {
      notePools(view, view.keys(poolsByCluster, key));
      return noteEveryLine(view, "explain");
    }),
    watch(Strays, ({ before, after }, view) => notePools(view, [(before ?? after)?.pool as string])),
    watch(Volumes, (change, view) => notePools(view, changedDiskPools(change))),
    // These two may name an architecture.
    watch(MachineClass, (change, view) => (isRedeclared(change) ? noteEveryLine(view, "retry", "explain") : undefined)),
    watch(Image, (change, view) => (isRedeclared(change) ? noteEveryLine(view, "retry", "explain") : undefined)),
  ],
  reconcile(draft, _, context) {
    if (!wakeIfAnyWaits(draft)) return undefined;
    const desk = desks.get(draft);
    if (!desk) {
      // In a large fleet this takes long enough for a turn of its own.
      desks.set(draft, new Desk(draft));
      return "again";
    }
    // A run that throws is undone in the store, so its desk must not be used again.
    desks.delete(draft);
    const done = new Round(draft, desk, context).run();
    desks.set(draft, desk);
    return done ? undefined : "again";
  },
};
