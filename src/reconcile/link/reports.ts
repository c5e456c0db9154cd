// Records what a host has seen. A host is heard only about what is placed on it.

import { withStatus } from "../../resources/conditions.ts";
import type { DiskReport, VmReport } from "../../resources/link.ts";
import { type EventText, normal, recordEvent, warning } from "../../store/events.ts";
import type { Draft } from "../../store/view.ts";
import { turnedAway } from "../cloud/refusals.ts";
import { isCloud } from "../cloud/tables.ts";
import type { Context } from "../controller.ts";
import { recordVmDrift } from "../drift/reality.ts";
import { machinesByVm, volumesByDisk } from "../indexes.ts";
import { advanceMachine } from "../machine/advance.ts";
import { unplaced, withPlacements } from "../machine/placement.ts";
import { readinessAfter, readinessNews } from "../machine/readiness.ts";
import { isSettled } from "../machine/status.ts";
import { confirmDiscard, releaseKept } from "../moves/leftovers.ts";
import { failed, finished, handedOver, isCopying } from "../moves/steps.ts";
import { activePlacement, type MachineInternal, Machines, type StoredMachine, withInternal } from "../tables.ts";
import { noteTrashedDisk, noteTrashedVm } from "../trash/records.ts";
import { withDisk } from "../volume.ts";
import { removalOf } from "./orders.ts";

/** The guest went down although nothing new was asked of it. */
function hasDied(machine: StoredMachine, report: VmReport): boolean {
  const { observed } = machine.internal ?? {};
  return (
    isSettled(machine) &&
    observed?.bootId !== undefined &&
    observed.revision === report.revision &&
    observed.bootId !== report.bootId
  );
}

function newsIn(machine: StoredMachine, report: VmReport): EventText[] {
  const news: EventText[] = [];
  const { bootId, problem } = machine.internal?.observed ?? {};
  if (hasDied(machine, report)) news.push(warning("Died", "the guest stopped by itself"));
  else if (bootId !== undefined && bootId !== report.bootId) news.push(normal("Stopped", "the guest was stopped"));
  // Nobody knows when a guest that was taken over started.
  const isFirstSight = machine.internal?.made?.takenOver && !machine.internal.observed;
  if (report.bootId !== undefined && report.bootId !== bootId && !isFirstSight)
    news.push(normal("Started", `the ${machine.status.driver} guest was started`));
  const unready = readinessNews(machine, report);
  if (unready) news.push(unready);
  if (report.problem && report.problem.message !== problem?.message)
    news.push(warning(report.problem.reason, report.problem.message));
  return news;
}

type Observed = NonNullable<MachineInternal["observed"]>;

function observedIn(report: VmReport, readiness: Observed["readiness"]): Observed {
  const { revision, bootId, settled, problem, move, drift, trashed, addresses, discarded } = report;
  return { revision, bootId, settled, problem, move, drift, trashed, addresses, discarded, readiness } satisfies Record<
    keyof Observed,
    unknown
  >;
}

/** An old copy has held its room until now. */
function recordDiscard(draft: Draft, host: string, report: VmReport, context: Context): void {
  const key = confirmDiscard(draft, host, report);
  const machine = key === undefined ? undefined : draft.get(Machines, key);
  const { placements, mayRun } = machine?.internal ?? {};
  if (!machine || !placements) return;
  const held = placements.filter(
    ({ vmId, number }) => vmId !== report.id || number !== report.discarded || number === mayRun,
  );
  advanceMachine(draft, withPlacements(machine, held), context);
}

/** Only an answer to the newest order takes a move further. */
function movedOn(draft: Draft, machine: StoredMachine, report: VmReport, context: Context): StoredMachine {
  const { move, wanted } = machine.internal ?? {};
  if (!move || report.revision !== wanted?.revision) return machine;
  // Within a host no old copy is kept, so a vm that is lost gives back the room on its old pool too.
  if (move.way === "local" && report.exists !== undefined) return finished(draft, machine, move, context);
  if (!isCopying(machine))
    return report.exists && report.problem?.reason !== "Lost" ? finished(draft, machine, move, context) : machine;
  if (report.move?.stage === "failed") return failed(draft, machine, report.move.message ?? "", context);
  return report.move?.stage === "sent" ? handedOver(draft, machine) : machine;
}

export function recordVmReport(draft: Draft, host: string, heard: VmReport, context: Context): void {
  if (heard.discarded !== undefined) return void recordDiscard(draft, host, heard, context);
  const [machine] = draft.find(machinesByVm, heard.id);
  const report = heard.exists === undefined ? { ...heard, bootId: machine?.internal?.observed?.bootId } : heard;
  const { exists, hardware } = report;
  const { wanted, made } = machine?.internal ?? {};
  if (!machine || !wanted || activePlacement(machine)?.host !== host || report.revision > wanted.revision) return;
  if (wanted.order === "destroy" && report.revision === wanted.revision && report.settled) {
    const fate = wanted.trash ? "its disks go to the trash" : "its disks are thrown away";
    recordEvent(draft, context.clock, machine, normal("Destroyed", `the guest is gone; ${fate}`));
    if (report.trashed) noteTrashedVm(draft, machine, context.clock);
    releaseKept(draft, machine);
    advanceMachine(draft, unplaced(machine), context);
    return;
  }
  if (report.problem?.refused && wanted.order === "keep" && !made && !exists && isCloud(machine.status)) {
    if (report.revision === wanted.revision)
      advanceMachine(draft, turnedAway(draft, machine, report.problem.message, context), context);
    return;
  }
  for (const news of newsIn(machine, report)) recordEvent(draft, context.clock, machine, news);
  recordVmDrift(draft, machine, report, context.clock);
  const observed = observedIn(report, readinessAfter(machine, report));
  const restarts = hasDied(machine, report) ? (machine.status.restarts ?? 0) + 1 : machine.status.restarts;
  const bootDigest = wanted.order === "keep" ? wanted.bootDigest : undefined;
  const seen = withInternal(machine, { observed, made: made ?? (exists ? { bootDigest } : undefined) });
  const stated = withStatus(seen, { restarts, hardware: hardware ?? machine.status.hardware });
  advanceMachine(draft, movedOn(draft, stated, report, context), context);
}

export function recordDiskReport(
  draft: Draft,
  host: string,
  { id, problem, trashed }: DiskReport,
  { clock }: Context,
): void {
  const [volume] = draft.find(volumesByDisk, id);
  if (!volume || removalOf(volume)?.host !== host) return;
  if (trashed) noteTrashedDisk(draft, volume, clock);
  draft.put(problem ? withInternal(volume, { problem }) : withDisk(volume, undefined));
}
