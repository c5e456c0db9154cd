// Folds the outcome of a machine's readiness check into its status.
import { no, type Verdict } from "../../resources/conditions.ts";
import type { VmReport } from "../../resources/link.ts";
import type { ReadinessReport } from "../../resources/readiness.ts";
import { type EventText, warning } from "../../store/events.ts";
import type { StoredMachine } from "../tables.ts";

/** Undefined if the check passes or there is none to pass. */
export function unreadiness({ internal }: StoredMachine): Verdict | undefined {
  const { wanted, observed } = internal ?? {};
  if (wanted?.order !== "keep" || !wanted.readiness || wanted.power === "Off") return undefined;
  if (!observed?.readiness) return no("NotReady", "its readiness check has yet to pass");
  const { problem } = observed.readiness;
  return problem === undefined ? undefined : no("NotReady", `its readiness check fails: ${problem}`);
}

/** An agent that has just started has no outcome yet, and the last one stands until it has. */
export function readinessAfter({ internal }: StoredMachine, report: VmReport): ReadinessReport | undefined {
  const old = internal?.observed;
  return (
    report.readiness ?? (old?.revision === report.revision && old.bootId === report.bootId ? old.readiness : undefined)
  );
}

export function readinessNews({ internal }: StoredMachine, { readiness, bootId }: VmReport): EventText | undefined {
  const old = internal?.observed;
  const passed = old?.readiness !== undefined && old.readiness.problem === undefined && old.bootId === bootId;
  return passed && readiness?.problem
    ? warning("NotReady", `its readiness check fails: ${readiness.problem}`)
    : undefined;
}
