// After a store was lost or restored, any host may have guests that it does not know. Until every host has reported
// or been fenced, no machine is placed and no new address is given out.

import { no, type Verdict, withStatus } from "../../resources/conditions.ts";
import { keyOf } from "../../resources/object.ts";
import { defineTable, type Row } from "../../resources/records.ts";
import { MachinePool, NetworkInterface } from "../../resources/registry.ts";
import type { Change, Draft, View } from "../../store/view.ts";
import type { StoredPool } from "../capacity.ts";
import { Clusters } from "../cloud/tables.ts";
import { awaitsSurvey } from "../cloud/verdicts.ts";
import { type Controller, isRedeclared, type Watch, watch } from "../controller.ts";
import { heldIn } from "../indexes.ts";
import { activePlacement, Hosts, Machines, type StoredInterface, withInternal } from "../tables.ts";
import { type RollCall, rollCallIn } from "./roll-call.ts";
import { isServersHost } from "./server-hosts.ts";

const KEY = "store";

const RECOVERING = no(
  "Recovering",
  "the store was lost or restored, so nothing new starts until each Absent host in drover get hosts reports or is fenced, and each Cluster has been looked at",
);

const CALLING_ROLL = no(
  "WaitingForHosts",
  "this store is new, so it waits some seconds for hosts that may have guests already, such as the Absent ones in drover get hosts",
);

/** There from the first sign that the store has forgotten something. */
export interface Recovery extends Row {
  kind: "Recovery";
  /** Whether a host with a pool has yet to report. */
  holds: boolean;
  /** How many pools there were when that was judged. */
  pools: number;
  /** There has been no sign. The row goes when the roll call is over, or when nobody is missing. */
  tentative?: true;
}
export const Recoveries = defineTable<Recovery>("Recovery");

export function recoveryIn(view: View): Recovery | undefined {
  return view.get(Recoveries, KEY);
}

export function isKnownLost(view: View): boolean {
  const recovery = recoveryIn(view);
  return recovery !== undefined && !recovery.tentative;
}

export function isAbsent(view: View, name: string): boolean {
  const host = view.get(Hosts, name);
  return !host || host.unheard === true;
}

function awaitsHosts(view: View): boolean {
  for (const pool of view.all(MachinePool) as Iterable<StoredPool>) {
    const host = pool.spec.host ?? pool.internal?.host;
    if ((host && isAbsent(view, host)) || awaitsSurvey(view, pool)) return true;
  }
  return false;
}

/** A pool that is bound to one of several servers may have had its guests on any of them. */
function missesHostOf(view: View, { spec, internal }: StoredPool, rollCall: RollCall): boolean {
  if (spec.host) return isAbsent(view, spec.host);
  if (!internal?.host) return false;
  return isKnownLost(view) || [...view.all(Hosts)].filter(isServersHost).length < rollCall.servers();
}

/** For the write that makes the pool, so that no machine of that write is placed first. */
export function awaitHostOf(draft: Draft, pool: StoredPool): void {
  const rollCall = rollCallIn(draft);
  if (rollCall && !recoveryIn(draft) && missesHostOf(draft, pool, rollCall))
    draft.put<Recovery>({ kind: "Recovery", metadata: { name: KEY }, holds: true, pools: 0, tentative: true });
}

/** A machine that waits for a pool may have a guest already, so what was worked out for a new one is void. */
function voidRequests(draft: Draft): void {
  for (const machine of [...draft.all(Machines)]) {
    if (activePlacement(machine)) continue;
    if (machine.internal?.request) draft.put(withInternal(machine, { request: undefined }));
    if (machine.internal?.lastPlacement !== undefined) continue;
    for (const nic of draft.find(heldIn(NetworkInterface), keyOf(machine.metadata)) as StoredInterface[])
      draft.put(withStatus(nic, { ip: undefined, mac: undefined }));
  }
}

/** What the store says of a host is worth nothing, a fence included, unless that host has reported since it was opened. */
export function beginRecovery(draft: Draft, heard: ReadonlySet<string>): void {
  for (const host of [...draft.all(Hosts)]) if (!heard.has(host.metadata.name)) draft.put({ ...host, unheard: true });
  for (const cluster of [...draft.all(Clusters)]) draft.put(withInternal(cluster, { surveyed: undefined }));
  voidRequests(draft);
  judgeAgain(draft);
}

/** Holds everything until the controller has looked at the pools. */
export function judgeAgain(draft: Draft): void {
  draft.put<Recovery>({ kind: "Recovery", metadata: { name: KEY }, holds: true, pools: 0 });
}

/** Why nothing new may start, if that is so. */
export function recoveryVerdict(view: View): Verdict | undefined {
  const recovery = recoveryIn(view);
  if (recovery?.tentative) return CALLING_ROLL;
  // Machines that come in one commit with a pool may be looked at before that pool is.
  return recovery && (recovery.holds || view.size(MachinePool) > recovery.pools) ? RECOVERING : undefined;
}

export function endsHold({ before, after }: Change<Recovery>): boolean {
  return after ? !after.holds : before?.holds === true;
}

/** Wakes every row of a table when the hold may have begun or ended. */
export function watchHold({ kind }: { kind: string }): Watch {
  return watch(Recoveries, ({ before, after }, view) =>
    before?.tentative || (after && !(before?.holds && after.holds))
      ? Array.from(view.all({ kind }), ({ metadata }) => keyOf(metadata))
      : undefined,
  );
}

export const recoveryController: Controller = {
  name: "recovery",
  watches: [
    watch(Recoveries, ({ before, after }) => (!before || after?.pools === 0 ? [KEY] : undefined)),
    watch(MachinePool, (change, view) => (recoveryIn(view) && isRedeclared(change) ? [KEY] : undefined)),
    ...[Hosts, Clusters].map((table) => watch(table, (_, view) => recoveryIn(view) && [KEY])),
  ],
  reconcile(draft) {
    const recovery = recoveryIn(draft);
    if (!recovery) return undefined;
    const rollCall = rollCallIn(draft);
    const pools = draft.all(MachinePool) as Iterable<StoredPool>;
    const isCalling = rollCall !== undefined && [...pools].some((pool) => missesHostOf(draft, pool, rollCall));
    if (!recovery.tentative)
      draft.put({ ...recovery, holds: isCalling || awaitsHosts(draft), pools: draft.size(MachinePool) });
    else if (!isCalling) draft.delete(recovery);
    return isCalling ? { againInMs: rollCall.leftMs() } : undefined;
  },
};
