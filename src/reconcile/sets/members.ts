// Who belongs to a set, and how each member stands. Counts come from an index, so none costs a look at every member.
import type { ResourceOf } from "../../resources/kind.ts";
import { isReady, keyOf } from "../../resources/object.ts";
import { defineTable } from "../../resources/records.ts";
import { MachineSet } from "../../resources/registry.ts";
import { defineIndex, type View } from "../../store/view.ts";
import { isDeleting } from "../controller.ts";
import { Machines, type StoredMachine } from "../tables.ts";

export type StoredSet = ResourceOf<typeof MachineSet> & {
  internal?: {
    /** Of what new members boot from. `status.revision` counts its changes, since a digest could betray user data. */
    bootDigest?: string;
    /** The boot digest for which members that are not disposable may be replaced. */
    approved?: string;
  };
};
export const Sets = defineTable<StoredSet>("MachineSet");

export function setUidOf({ metadata: { owner } }: StoredMachine): string | undefined {
  return owner?.type === "parent" && owner.kind === MachineSet.kind ? owner.uid : undefined;
}

export function setKeyOf({ metadata: { owner, namespace } }: StoredMachine): string | undefined {
  return owner?.type === "parent" && owner.kind === MachineSet.kind
    ? keyOf({ namespace, name: owner.name })
    : undefined;
}

export function setOf(view: View, machine: StoredMachine): StoredSet | undefined {
  const key = setKeyOf(machine);
  const set = key === undefined ? undefined : view.get(Sets, key);
  return set?.metadata.uid === setUidOf(machine) ? set : undefined;
}

/** A `cramped` member runs as it did, but is not Ready because its pool has no room for it to grow. */
export type Standing = "pending" | "unready" | "cramped" | "ready" | "leaving";

export function standingOf(machine: StoredMachine): Standing {
  if (isDeleting(machine)) return "leaving";
  if (isReady(machine)) return "ready";
  if (!machine.internal?.placements?.length) return "pending";
  return machine.internal.outgrown && machine.status.state === "Running" ? "cramped" : "unready";
}

export function isServing(machine: StoredMachine): boolean {
  const standing = standingOf(machine);
  return standing === "ready" || standing === "cramped";
}

const NO_TERMS: string[] = [];

const byStanding = defineIndex(Machines, (machine) => {
  const uid = setUidOf(machine);
  return uid ? [`${uid} ${standingOf(machine)}`] : NO_TERMS;
});

export function countStanding(view: View, set: StoredSet, standing: Standing): number {
  return view.count(byStanding, `${set.metadata.uid} ${standing}`);
}

export function countServing(view: View, set: StoredSet): number {
  return countStanding(view, set, "ready") + countStanding(view, set, "cramped");
}

export function* membersStanding(view: View, set: StoredSet, standing: Standing): Iterable<StoredMachine> {
  for (const key of view.keys(byStanding, `${set.metadata.uid} ${standing}`))
    yield view.get(Machines, key) as StoredMachine;
}
