// What a write does to the members of sets. A fork has no hosts, so a rollout there stops after its first step:
// the rest is read off the census.
import { isDeleting } from "../reconcile/controller.ts";
import { ownedIn, referrersIn } from "../reconcile/indexes.ts";
import { censusOf } from "../reconcile/sets/cohorts.ts";
import { Sets, type StoredSet } from "../reconcile/sets/members.ts";
import { templateOf, updateFor } from "../reconcile/sets/template.ts";
import { Machines, type StoredMachine, withInternal } from "../reconcile/tables.ts";
import { specOf } from "../resources/kind.ts";
import { idOf, keyOf, refOf } from "../resources/object.ts";
import type { PlannedEffect } from "../resources/plan.ts";
import { Machine, MachineSet } from "../resources/registry.ts";
import type { Draft, View } from "../store/view.ts";
import type { Step } from "./steps.ts";

/** The sets that the steps write, or whose templates name something that they write. */
function setsConcerned(view: View, steps: readonly Step[]): StoredSet[] {
  if (view.size(Sets) === 0) return [];
  const keys = steps.flatMap(({ ref }) =>
    ref.kind === MachineSet.kind ? [keyOf(ref)] : [...view.keys(referrersIn(MachineSet), idOf(ref))],
  );
  return [...new Set(keys)].flatMap((key) => view.get(Sets, key) ?? []);
}

/** How many machines an owner has, by `ownerTerm`, with the members of its sets. */
export function countMachinesOf(view: View, term: string): number {
  const terms = [term, ...view.find(ownedIn(MachineSet), term).map(({ metadata }) => metadata.uid)];
  return terms.reduce((sum, each) => sum + view.count(ownedIn(Machine), each), 0);
}

function egressOf(machine: StoredMachine | undefined): boolean | undefined {
  return machine?.internal?.wanted?.order === "keep" ? machine.internal.wanted.config.egress : undefined;
}

/** By the id of each member that the set's own doing affects. */
function* effectsOnMembers(head: View, fork: View, set: StoredSet): Iterable<[string, PlannedEffect]> {
  const next = fork.get(Sets, keyOf(set.metadata));
  const goes = next?.metadata.uid !== set.metadata.uid || isDeleting(next);
  const [oldTemplate, template] = [templateOf(head, set), goes ? undefined : templateOf(fork, next)];
  const { cohorts, lost } = censusOf(head, set, oldTemplate);
  const later = (member: StoredMachine): StoredMachine | undefined => fork.get(Machines, keyOf(member.metadata));
  const isGone = (member: StoredMachine): boolean => !later(member) || isDeleting(later(member) as StoredMachine);
  const members = [...cohorts.flatMap((cohort) => [...cohort.members()]), ...(goes ? lost : [])];
  members.sort((one, other) => Number(isGone(other)) - Number(isGone(one)));
  const before = Math.min(members.length, specOf(MachineSet, set).replicas);
  let surplus = goes ? members.length : before - specOf(MachineSet, next).replicas;
  for (const member of members) {
    const { disposable, power } = specOf(Machine, member);
    const effect = (what: PlannedEffect["effect"], rolling?: true): [string, PlannedEffect] => [
      idOf(refOf(member)),
      { ...refOf(member), effect: what, disposable, rolling },
    ];
    if (!template || surplus-- > 0) {
      yield effect("destroy");
      continue;
    }
    const update = updateFor(member, template);
    const isApproved = set.internal?.approved !== undefined && set.internal.approved === template.bootDigest;
    if (update === "replace" || isGone(member))
      yield effect("replace", disposable || isApproved || !member.status.pool || undefined);
    else if (update === "resize" && power === "On" && egressOf(member) === egressOf(later(member)))
      yield effect("restart", true);
  }
}

export function withSetEffects(
  head: View,
  fork: View,
  steps: readonly Step[],
  effects: PlannedEffect[],
): PlannedEffect[] {
  const sets = setsConcerned(head, steps).filter((set) => !isDeleting(set));
  const onMembers = new Map(sets.flatMap((set) => [...effectsOnMembers(head, fork, set)]));
  if (onMembers.size === 0) return effects;
  return [...effects.filter((effect) => !onMembers.has(idOf(effect))), ...onMembers.values()];
}

/** Lets the sets of an approved commit replace members that are not disposable. Call it after the steps. */
export function approveReplacements(draft: Draft, steps: readonly Step[]): void {
  for (const set of setsConcerned(draft, steps))
    draft.put(withInternal(set, { approved: templateOf(draft, set).bootDigest }));
}
