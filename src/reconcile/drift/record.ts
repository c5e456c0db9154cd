// The life of a Drift record: opened or added to, given a state, ended.
import {
  backoffMs,
  type Drift,
  type DriftState,
  Drifts,
  driftKey,
  type Finding,
  hasEnded,
} from "../../resources/drift.ts";
import type { ObjectRef, Owner } from "../../resources/object.ts";
import { describeSuspension, type Suspension } from "../../resources/suspension.ts";
import { type Clock, timestamp } from "../../runtime/clock.ts";
import { normal, recordEvent } from "../../store/events.ts";
import type { Draft, View } from "../../store/view.ts";
import { lineageOf } from "./policy.ts";
import { objectAt } from "./suspensions.ts";

export interface Standing {
  state: DriftState;
  note: string;
}

export const REPORTED: Standing = { state: "Reported", note: "left as it is, since its source has drift: Report" };

export function suspended(suspension: Suspension | undefined): Standing {
  return {
    state: "Suspended",
    note: `left alone, since it is suspended${suspension ? ` ${describeSuspension(suspension)}` : ""}`,
  };
}

export function openDriftOf(view: View, level: Finding["level"], object: ObjectRef): Drift | undefined {
  const drift = view.get(Drifts, driftKey(level, object));
  return drift && !hasEnded(drift) ? drift : undefined;
}

/** Begins an episode, or restates the one that is open. */
export function recordDrift(draft: Draft, clock: Clock, finding: Finding, ownOwner: Owner | undefined): Drift {
  const name = driftKey(finding.level, finding.object);
  const last = draft.get(Drifts, name);
  if (last && !hasEnded(last)) return draft.put({ ...last, ...finding });
  const heals = last?.heals ?? 0;
  const { refs, owner } = lineageOf(draft, finding.object, ownOwner);
  return draft.put<Drift>({
    ...last,
    ...finding,
    kind: "Drift",
    metadata: { name },
    root: refs.at(-1) as ObjectRef,
    owner,
    labels: Object.assign({}, ...refs.toReversed().map((ref) => objectAt(draft, ref)?.metadata.labels)),
    since: timestamp(clock),
    state: "Healing",
    note: "drover is undoing it",
    heals,
    recurring: backoffMs(heals) > 0 || last?.recurring,
  });
}

export function restate(draft: Draft, clock: Clock, drift: Drift, standing: Standing): void {
  if (!hasEnded(standing))
    return void draft.put({ ...drift, ...standing, recurring: standing.state === "BackingOff" || drift.recurring });
  const heals = drift.heals + (standing.state === "Healed" ? 1 : 0);
  draft.put({ ...drift, ...standing, heals, endedAt: timestamp(clock) });
  const object = objectAt(draft, drift.object);
  if (object) recordEvent(draft, clock, object, normal(standing.state, standing.note));
}
