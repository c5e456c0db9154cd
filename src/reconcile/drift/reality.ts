// The server's side of drift on a host: what goes out with an order, and what is made of a report.
import { Drifts, type DriftTerms, describeField, hasEnded, type VmDrift } from "../../resources/drift.ts";
import type { Problem, VmReport } from "../../resources/link.ts";
import { refOf } from "../../resources/object.ts";
import { sameJson } from "../../resources/same-json.ts";
import type { Clock } from "../../runtime/clock.ts";
import { recordEvent, warning } from "../../store/events.ts";
import type { Draft, View } from "../../store/view.ts";
import { isDeleting } from "../controller.ts";
import { isSettled } from "../machine/status.ts";
import { isCopying } from "../moves/steps.ts";
import type { StoredMachine } from "../tables.ts";
import { policyFor } from "./policy.ts";
import { openDriftOf, REPORTED, recordDrift, restate, type Standing, suspended } from "./record.ts";

/** None while it is being copied. Each further step of a move is a new order, and so no drift either. */
export function driftTermsFor(view: View, machine: StoredMachine): DriftTerms | undefined {
  if (isCopying(machine)) return undefined;
  return {
    mode: policyFor(view, refOf(machine), machine.metadata.owner).mode,
    carriedOut: isSettled(machine),
    latest: machine.internal?.observed?.drift,
  };
}

function standingOf(view: View, machine: StoredMachine, { state, fields }: VmDrift, problem?: Problem): Standing {
  const wasDown = fields.some(({ path, actual }) => path === "power" && (actual === "Dead" || actual === "Off"));
  const remade = fields.some(({ actual }) => actual === "missing");
  const healed = remade
    ? "drover made it anew, empty, since the machine is disposable"
    : wasDown
      ? "drover started it again"
      : "drover put it back";
  if (state === "Healed") return { state, note: healed };
  if (state === "Resolved") return { state, note: "it is again as declared" };
  if (problem?.reason === "Lost")
    return { state: "Blocked", note: `${problem.message}; put the file back, or delete the machine` };
  if (state === "Reported") return REPORTED;
  if (state === "Suspended") return suspended(policyFor(view, refOf(machine), machine.metadata.owner).suspension);
  if (state === "BackingOff" || problem?.reason === "CrashLoop")
    return { state: "BackingOff", note: "it keeps happening, so drover waits longer each time before it heals" };
  if (problem) return { state: "Blocked", note: `drover keeps trying to heal it: ${problem.message}` };
  return { state, note: wasDown ? "drover is starting it again" : "drover is putting it back" };
}

/** `machine` is as it stood before the report. */
export function recordVmDrift(draft: Draft, machine: StoredMachine, report: VmReport, clock: Clock): void {
  const { drift: seen, problem, settled } = report;
  if ((!seen && draft.size(Drifts) === 0) || isDeleting(machine)) return;
  const object = refOf(machine);
  const open = openDriftOf(draft, "reality", object);
  const before = machine.internal?.observed?.drift;
  if (!seen || (hasEnded(seen) && sameJson(seen, before))) {
    if (open && settled) restate(draft, clock, open, { state: "Resolved", note: "it is again as declared" });
    return;
  }
  const { summary, fields, by } = seen;
  if (seen.id !== before?.id || summary !== before.summary) {
    const message = `${summary}${by ? `, by ${by}` : ""} (${fields.map(describeField).join("; ")})`;
    recordEvent(draft, clock, machine, warning("Drift", message));
  }
  const drift = recordDrift(draft, clock, { level: "reality", object, summary, fields, by }, machine.metadata.owner);
  restate(draft, clock, drift, standingOf(draft, machine, seen, problem));
}
