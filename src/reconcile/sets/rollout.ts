// How many members to make and to retire next. Pure arithmetic on a census.
import type { SpecOf } from "../../resources/kind.ts";
import type { MachineSet } from "../../resources/registry.ts";
import { allowanceOf } from "./budget.ts";
import { type Census, type Cohort, countOf } from "./cohorts.ts";
import { isServing } from "./members.ts";

export interface Moves {
  create: number;
  /** So many members of these cohorts, which are in order of preference. */
  retire: Array<{ from: Cohort[]; count: number }>;
}

const DISPENSABLE_FIRST = ["pending", "unready", "cramped", "ready"];

function dispensableFirst(one: Cohort, other: Cohort): number {
  return (
    DISPENSABLE_FIRST.indexOf(one.standing) - DISPENSABLE_FIRST.indexOf(other.standing) ||
    Number(one.update === "none") - Number(other.update === "none")
  );
}

function isOutgoing({ update, obstacle }: Cohort): boolean {
  return update === "replace" && !obstacle;
}

function serves({ sample }: Cohort): boolean {
  return isServing(sample);
}

/** `lacksOnlyRoom` tells a new member that old ones could make way for from one that can never be placed. */
export function nextMoves(
  spec: SpecOf<typeof MachineSet>,
  { cohorts, leaving }: Census,
  lacksOnlyRoom: (cohort: Cohort) => boolean,
): Moves {
  const { replicas } = spec;
  const { surge, missing } = allowanceOf(spec);
  const sorted = cohorts.toSorted(dispensableFirst);
  const [outgoing, staying] = [sorted.filter(isOutgoing), sorted.filter((cohort) => !isOutgoing(cohort))];
  const surplus = countOf(staying) - replicas;
  if (surplus > 0) return { create: 0, retire: [{ from: staying, count: surplus }] };
  const unplaced = outgoing.filter(({ standing }) => standing === "pending");
  if (unplaced.length > 0) return { create: 0, retire: [{ from: unplaced, count: countOf(unplaced) }] };

  // While a surge can show whether the new template works, nothing is given up for it.
  const onTrial = surge > 0 && !staying.some(serves) && !(outgoing.length > 0 && staying.some(lacksOnlyRoom));
  const floor = Math.max(0, replicas - (onTrial ? 0 : missing));
  // Old members that are not ready may be so only for a moment, so they too go only as new ones take their place.
  const removable = countOf(outgoing) + countOf(staying, serves) - floor;
  const idle = outgoing.filter((cohort) => !serves(cohort));
  const spare = Math.min(countOf(sorted, serves) - floor, removable - countOf(idle));
  return {
    create: Math.max(0, Math.min(-surplus, replicas + surge - countOf(sorted) - leaving)),
    retire: [
      { from: idle, count: removable },
      { from: outgoing.filter(serves), count: spare },
    ],
  };
}
