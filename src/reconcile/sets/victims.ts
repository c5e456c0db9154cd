// Which members go when some have to.
import { specOf } from "../../resources/kind.ts";
import { Machine, MachinePool } from "../../resources/registry.ts";
import { domainOf, type Spread } from "../../scheduler/constraints.ts";
import type { View } from "../../store/view.ts";
import { poolsOfGroup, spreadOf, spreadPoolOf } from "../scheduling/demand.ts";
import type { StoredMachine } from "../tables.ts";
import type { Cohort } from "./cohorts.ts";

/** Each from the domain that is then the most crowded, so that shrinking keeps the spread. */
function mostCrowdedFirst(view: View, members: StoredMachine[], spread: Spread): StoredMachine[] {
  const domainAt = (pool: string = ""): string | undefined =>
    domainOf({ labels: view.get(MachinePool, pool)?.metadata.labels ?? {} }, spread);
  const crowds = new Map<string | undefined, number>([[undefined, 2 ** 40]]);
  for (const [pool, machines] of poolsOfGroup(view, spread.group))
    crowds.set(domainAt(pool), (crowds.get(domainAt(pool)) ?? 0) + machines);
  return members
    .map((member) => {
      const domain = domainAt(spreadPoolOf(member));
      const crowd = crowds.get(domain) ?? 0;
      crowds.set(domain, crowd - 1);
      return { member, crowd };
    })
    .sort((one, other) => other.crowd - one.crowd)
    .map(({ member }) => member);
}

/** In the order of the cohorts, but never a protected one. The caller deletes each before it takes the next. */
export function* victimsAmong(view: View, cohorts: readonly Cohort[]): Iterable<StoredMachine> {
  const unprotected = cohorts.filter(({ sample }) => !specOf(Machine, sample).protect);
  for (const standing of new Set(unprotected.map((cohort) => cohort.standing))) {
    const alike = unprotected.filter((cohort) => cohort.standing === standing);
    const spread = spreadOf((alike[0] as Cohort).sample);
    if (!spread) {
      for (const cohort of alike) yield* cohort.members();
      continue;
    }
    const members = alike.flatMap((cohort) => [...cohort.members()]);
    yield* mostCrowdedFirst(view, members, spread);
  }
}
