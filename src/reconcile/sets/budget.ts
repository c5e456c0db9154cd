// How many members of a set may be down at once. Rollouts, resizes and evictions all draw on this one budget.

import { type SpecOf, specOf } from "../../resources/kind.ts";
import { exclusiveFields, type Share } from "../../resources/kinds/machine-set.ts";
import { conditionOf, keyOf } from "../../resources/object.ts";
import { MachineSet } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import type { Amounts, View } from "../../store/view.ts";
import { vmSizeOf } from "../capacity.ts";
import { isDeleting } from "../controller.ts";
import { activePlacement, Machines, type StoredMachine } from "../tables.ts";
import { countServing, isServing, setOf, setUidOf } from "./members.ts";

export interface Allowance {
  /** Members beyond `replicas` during a rollout. */
  surge: number;
  /** Replicas that may be missing while members are replaced. */
  missing: number;
  /** Replicas that may be down while members restart, where a surge cannot help. */
  restarting: number;
}

export function allowanceOf({ replicas, maxSurge, maxUnavailable, template }: SpecOf<typeof MachineSet>): Allowance {
  const exact = ({ amount, percent }: Share): number => (percent ? (amount * replicas) / 100 : amount);
  const surge = exclusiveFields(template.spec).length > 0 ? 0 : Math.ceil(exact(maxSurge));
  const missing = Math.floor(exact(maxUnavailable));
  const restarting = Math.max(missing, maxUnavailable.percent ? 1 : 0);
  return { surge, missing: surge > 0 ? missing : restarting, restarting };
}

/** A guest that is being changed or moved is not ready, but it may well be serving. */
const IN_PASSING = new Set(["Updating", "Moving"]);

function isDown(machine: StoredMachine): boolean {
  const ready = conditionOf(machine, "Ready");
  return !isServing(machine) && ready?.status !== "True" && !IN_PASSING.has(ready?.reason ?? "");
}

/**
 * Whether the machine may be made unavailable now. Always so for one that is in no set, or is down already.
 * The caller must make it not Ready in the same write, which is what takes it out of the budget.
 */
export function mayDisrupt(view: View, machine: StoredMachine): boolean {
  const set = setOf(view, machine);
  if (!set || isDeleting(set) || isDown(machine)) return true;
  const spec = specOf(MachineSet, set);
  const stored = view.get(Machines, keyOf(machine.metadata));
  const others = countServing(view, set) - (stored && isServing(stored) ? 1 : 0);
  return others >= spec.replicas - allowanceOf(spec).restarting;
}

/** Whether the machine may get this size now. If not, its set resizes it when its turn comes. */
export function mayResize(view: View, machine: StoredMachine, needs: Amounts): boolean {
  const placement = setUidOf(machine) && activePlacement(machine);
  return !placement || sameJson(vmSizeOf(placement.size), vmSizeOf(needs)) || mayDisrupt(view, machine);
}
