// How many members of a set may be down at once. Rollouts, resizes and evictions all draw on this one budget.
import { type SpecOf, specOf } from "../../resources/kind.ts";
import { exclusiveFields, type Share } from "../../resources/kinds/machine-set.ts";
import { conditionOf } from "../../resources/object.ts";
import { MachineSet } from "../../resources/registry.ts";
import type { Change, Index, View } from "../../store/view.ts";
import { isDeleting, isRedeclared, type Watch, watch } from "../controller.ts";
import { Machines, type StoredMachine } from "../tables.ts";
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
  const { namespace, name } = machine.metadata;
  const stored = view.get(Machines, `${namespace}/${name}`);
  const others = countServing(view, set) - (stored && isServing(stored) ? 1 : 0);
  return others >= spec.replicas - allowanceOf(spec).restarting;
}

/** The term under which a member waits for its set's budget, for an index to give to `budgetWatches`. */
export function budgetTerms(machine: StoredMachine): string[] {
  const uid = setUidOf(machine);
  return uid ? [uid] : [];
}

function beganServing({ before, after }: Change<StoredMachine>): boolean {
  return after !== undefined && isServing(after) && !(before && isServing(before));
}

/** Wakes the keys of the machines in `waiting`, an index by `budgetTerms`, when their set may spare another member. */
export function budgetWatches(waiting: Index<StoredMachine>): Watch[] {
  return [
    watch(Machines, (change, view) => {
      const uid = change.after && setUidOf(change.after);
      return uid && beganServing(change) ? view.keys(waiting, uid) : undefined;
    }),
    watch(MachineSet, (change, view) =>
      change.after && isRedeclared(change) ? view.keys(waiting, change.after.metadata.uid) : undefined,
    ),
  ];
}
