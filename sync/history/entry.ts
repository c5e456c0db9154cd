import type { Step } from "../../src/apply/steps.ts";
import type { ChangeCounts, HistoryEntry } from "../../src/resources/history.ts";
import { specOf } from "../../src/resources/kind.ts";
import { Source } from "../../src/resources/registry.ts";
import { type Clock, timestamp } from "../../src/runtime/clock.ts";
import type { Outcome, SourceObject } from "../status.ts";

function countsOf(steps: readonly Step[]): ChangeCounts {
  const count = (...actions: Array<Step["action"]>): number =>
    steps.filter(({ action }) => actions.includes(action)).length;
  return {
    created: count("create"),
    updated: count("update", "replace"),
    deleted: count("delete"),
    released: count("release"),
  };
}

/** `source` is as it stood when the look began. */
export function entryFor(
  source: SourceObject,
  outcome: Exclude<Outcome, { type: "unreadable" }>,
  clock: Clock,
): HistoryEntry {
  const { revision, commit } = outcome.snapshot;
  const { hold, rollback } = source.status;
  const path = (rollback ?? specOf(Source, source)).path;
  const common = { revision, ...commit?.tree.facts, path, judgedAt: timestamp(clock), rolledBackBy: rollback?.by };
  switch (outcome.type) {
    case "applied": {
      const approvedBy = hold?.revision === revision ? hold.approvedBy : undefined;
      return { ...common, outcome: "Applied", counts: countsOf(outcome.steps ?? []), approvedBy };
    }
    case "refused":
      return { ...common, outcome: "Refused", cause: outcome.errors[0] };
    case "held":
      return { ...common, outcome: outcome.hold.freeze ? "Frozen" : "Held", cause: outcome.hold.reasons.join("; ") };
  }
}
