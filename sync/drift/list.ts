import { type Drift, type DriftItem, type DriftReport, Drifts, hasEnded } from "../../src/resources/drift.ts";
import { Suspensions } from "../../src/resources/suspension.ts";
import type { View } from "../../src/store/view.ts";
import { declarationOf } from "./origin.ts";

export function driftItem(view: View, drift: Drift): DriftItem {
  const { level, object, summary, fields, by, since, state, note, root, owner } = drift;
  return { level, object, summary, fields, by, since, state, note, ...declarationOf(view, root, owner) };
}

/** The drift that is open, oldest first, and what is suspended. */
export function driftReport(view: View): DriftReport {
  const items = [...view.all(Drifts)]
    .filter((drift) => !hasEnded(drift))
    .map((drift) => driftItem(view, drift))
    .sort((one, other) => one.since.localeCompare(other.since));
  const suspensions = Array.from(view.all(Suspensions), ({ object, until, by, reason }) => ({
    object,
    until,
    by,
    reason,
  }));
  return { items, suspensions };
}
