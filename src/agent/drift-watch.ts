// Tells drift on one vm from work that is still to be done, and holds the next step back where healing is not wanted.
import { backoffMs, type DriftMode, type DriftState, hasEnded, QUIET_MS, type VmDrift } from "../resources/drift.ts";
import type { VmAssignment, VmOrder } from "../resources/link.ts";
import { sameJson } from "../resources/same-json.ts";
import type { Environment } from "../runtime/environment.ts";
import { type Departures, departuresFrom } from "./departures.ts";
import type { Observation, Step } from "./next-step.ts";

const LEFT_BECAUSE: Partial<Record<DriftState, string>> = {
  Suspended: "it is suspended",
  Reported: "its source has drift: Report",
  BackingOff: "it keeps happening",
};

function isDown({ fields }: Departures, how: "Dead" | "Off"): boolean {
  return fields.length === 1 && fields[0]?.actual === how;
}

export class DriftWatch {
  /** The latest episode, which may have ended. */
  latest: VmDrift | undefined;
  readonly #environment: Environment;
  readonly #lookAgain: (delayMs: number) => void;
  #carriedOut: Pick<VmAssignment, "revision" | "power" | "config"> | undefined;
  /** Once set, what is seen may be the healing's own work. */
  #healing = false;
  #heals = 0;
  #healedAt = 0;

  constructor(environment: Environment, lookAgain: (delayMs: number) => void) {
    this.#environment = environment;
    this.#lookAgain = lookAgain;
  }

  /** The step to take in place of `step`. */
  judge(order: VmOrder, observation: Observation, step: Step): Step {
    if (order.order !== "keep" || !order.drift) {
      // A guest that stands still could neither shut down nor move.
      const thaw = this.#open() && observation.vm?.running?.halted;
      this.#carriedOut = undefined;
      this.latest = undefined;
      return thaw ? { op: "resume" } : step;
    }
    this.latest ??= order.drift.latest;
    const { revision, power, config } = order;
    const found = this.#counts(order, step) ? departuresFrom(order, observation) : undefined;
    if (found) this.#note(found, order, observation);
    else if (step.op === "settled") {
      this.#carriedOut = { revision, power, config };
      this.#end();
    }
    const open = this.#open();
    if (!open) return step;
    // A new order is carried out in full, whatever the mode.
    const state = open.revision === revision ? this.#stateUnder(order.drift.mode, open) : "Healing";
    this.latest = { ...open, state };
    const because = LEFT_BECAUSE[state];
    const next: Step = observation.vm?.running?.halted ? { op: "resume" } : step;
    if (next.op === "blocked") return next;
    if (because)
      return { op: "blocked", problem: { reason: "Drifted", message: `${open.summary}; left so, since ${because}` } };
    this.#healing = true;
    return next;
  }

  #open(): VmDrift | undefined {
    return this.latest && !hasEnded(this.latest) ? this.latest : undefined;
  }

  /** Whether a difference from this order is drift. A store that was lost may give another order the same revision. */
  #counts({ revision, power, config, drift }: VmAssignment, step: Step): boolean {
    if (step.op === "settled" || drift?.carriedOut || this.#open()?.revision === revision) return true;
    return this.#carriedOut !== undefined && sameJson(this.#carriedOut, { revision, power, config });
  }

  #note(found: Departures, { revision }: VmAssignment, { vm }: Observation): void {
    const open = this.#open();
    if (!open) {
      if (this.#environment.clock.elapsed() - this.#healedAt > QUIET_MS) this.#heals = 0;
      this.latest = { id: this.#environment.random.uuid(), revision, state: "Healing", ...found };
      return;
    }
    // After the agent's own start, the server knows better how a guest went down.
    const causeIsLost = isDown(found, "Dead") && !vm?.ending && (isDown(open, "Dead") || isDown(open, "Off"));
    if (!this.#healing && !causeIsLost) this.latest = { ...open, ...found };
  }

  #end(): void {
    const open = this.#open();
    if (!open) return;
    this.latest = { ...open, state: this.#healing ? "Healed" : "Resolved" };
    this.#healing = false;
    this.#heals++;
    this.#healedAt = this.#environment.clock.elapsed();
  }

  /** A guest that died is started again even where drift is only reported, and its restarts back off elsewhere. */
  #stateUnder(mode: DriftMode, open: VmDrift): DriftState {
    if (mode === "Suspended") return "Suspended";
    if (isDown(open, "Dead")) return "Healing";
    if (mode === "Report") return "Reported";
    const waitMs = this.#healedAt + backoffMs(this.#heals) - this.#environment.clock.elapsed();
    if (waitMs <= 0 || isDown(open, "Off")) return "Healing";
    this.#lookAgain(waitMs);
    return "BackingOff";
  }
}
