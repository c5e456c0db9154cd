// Stands in for the hosts while a plan runs: each does at once whatever it is asked. A silent one stays silent.
import type { Context } from "../reconcile/controller.ts";
import { removalOf } from "../reconcile/link/orders.ts";
import { recordDiskReport, recordVmReport } from "../reconcile/link/reports.ts";
import { isCopying } from "../reconcile/moves/steps.ts";
import { activePlacement, Hosts, Leftovers, Machines, Volumes } from "../reconcile/tables.ts";
import type { Draft } from "../store/view.ts";

type Answer = (draft: Draft, key: string, context: Context) => void;

function isHeard(draft: Draft, host: string): boolean {
  return !draft.get(Hosts, host)?.silence;
}

const keepOrDestroy: Answer = (draft, key, context) => {
  const machine = draft.get(Machines, key);
  const { wanted, observed } = machine?.internal ?? {};
  const placement = machine && activePlacement(machine);
  if (!wanted || !placement || observed?.revision === wanted.revision || !isHeard(draft, placement.host)) return;
  const exists = wanted.order === "keep";
  const bootId = exists && wanted.power === "On" ? (observed?.bootId ?? "planned") : undefined;
  const move = isCopying(machine) ? ({ stage: "sent" } as const) : undefined;
  const readiness = exists && wanted.readiness ? {} : undefined;
  const report = { id: placement.vmId, revision: wanted.revision, settled: true, exists, bootId, move, readiness };
  recordVmReport(draft, placement.host, report, context);
};

const removeDisk: Answer = (draft, key, context) => {
  const removal = removalOf(draft.get(Volumes, key));
  if (removal && isHeard(draft, removal.host)) recordDiskReport(draft, removal.host, { id: removal.id }, context);
};

const discardCopy: Answer = (draft, key, context) => {
  const leftover = draft.get(Leftovers, key);
  if (!leftover || !isHeard(draft, leftover.host)) return;
  const { id, placement } = leftover.removal.tags;
  recordVmReport(draft, leftover.host, { id, revision: 0, settled: true, discarded: placement }, context);
};

/** By the kind of the row that holds the order. */
export const ANSWERS = new Map<string, Answer>([
  [Machines.kind, keepOrDestroy],
  [Volumes.kind, removeDisk],
  [Leftovers.kind, discardCopy],
]);
