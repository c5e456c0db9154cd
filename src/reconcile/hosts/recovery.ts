// After a store was lost or restored, any host may have guests that it does not know. Until every host has reported
// or been fenced, no pool is ready, so nothing new starts.
import { no, type Verdict } from "../../resources/conditions.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import { defineTable, type Row } from "../../resources/records.ts";
import { MachinePool } from "../../resources/registry.ts";
import type { Change, Draft, View } from "../../store/view.ts";
import { type Controller, isRedeclared, watch } from "../controller.ts";
import { Hosts } from "../tables.ts";

const KEY = "store";
const HOSTS_NAMED = 3;

/** There from the first sign that the store has forgotten something. */
export interface Recovery extends Row {
  kind: "Recovery";
  /** How many hosts with pools have yet to report. */
  awaited: number;
  someAwaited: string[];
}
export const Recoveries = defineTable<Recovery>("Recovery");

export function recoveryIn(view: View): Recovery | undefined {
  return view.get(Recoveries, KEY);
}

function putRecovery(draft: Draft): void {
  const awaited = new Set<string>();
  for (const { spec } of draft.all(MachinePool)) {
    const host = draft.get(Hosts, spec.host ?? SERVER_HOST);
    if (spec.host && (!host || host.unheard)) awaited.add(spec.host);
  }
  const someAwaited = [...awaited].slice(0, HOSTS_NAMED);
  draft.put<Recovery>({ kind: "Recovery", metadata: { name: KEY }, awaited: awaited.size, someAwaited });
}

/** What the store says of a host is worth nothing unless that host has reported since it was opened. */
export function beginRecovery(draft: Draft, heard: ReadonlySet<string>): void {
  for (const host of [...draft.all(Hosts)])
    if (!heard.has(host.metadata.name) && !host.fenced) draft.put({ ...host, unheard: true });
  putRecovery(draft);
}

/** Why nothing new may start, if that is so. */
export function recoveryVerdict(view: View): Verdict | undefined {
  const { awaited = 0, someAwaited = [] } = recoveryIn(view) ?? {};
  if (awaited === 0) return undefined;
  const hosts = `${someAwaited.join(", ")}${awaited > HOSTS_NAMED ? " and others" : ""}`;
  return no("Recovering", `the store was lost or restored; waiting for these hosts to report or be fenced: ${hosts}`);
}

export function liftsHold({ before, after }: Change<Recovery>): boolean {
  return Boolean(before?.awaited) && !after?.awaited;
}

export const recoveryController: Controller = {
  name: "recovery",
  watches: [
    watch(MachinePool, (change, view) => (recoveryIn(view) && isRedeclared(change) ? [KEY] : undefined)),
    watch(Hosts, (_, view) => recoveryIn(view) && [KEY]),
  ],
  reconcile(draft) {
    if (recoveryIn(draft)) putRecovery(draft);
  },
};
