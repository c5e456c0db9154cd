// Who belongs to a set, and how each member stands.

import type { ResourceOf } from "../../resources/kind.ts";
import { conditionOf, isReady, keyOf } from "../../resources/object.ts";
import { defineTable } from "../../resources/records.ts";
import { MachineSet } from "../../resources/registry.ts";
import { defineIndex, type View } from "../../store/view.ts";
import { isDeleting } from "../controller.ts";
import { isSettled } from "../machine/status.ts";
import { activePlacement, Machines, type StoredMachine } from "../tables.ts";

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

/** A `cramped` member runs as it did, but is not Ready because it waits for something, such as room to grow. */
export type Standing = "pending" | "unready" | "cramped" | "ready" | "leaving";

export function standingOf(machine: StoredMachine): Standing {
  if (isDeleting(machine)) return "leaving";
  if (isReady(machine)) return "ready";
  if (!activePlacement(machine)) return "pending";
  return machine.status.state === "Running" && conditionOf(machine, "Ready")?.reason === "Waiting" && isSettled(machine)
    ? "cramped"
    : "unready";
}

export function isServing(machine: StoredMachine): boolean {
  const standing = standingOf(machine);
  return standing === "ready" || standing === "cramped";
}

const NO_TERMS: string[] = [];

const serving = defineIndex(Machines, (machine) => {
  const uid = setUidOf(machine);
  return uid && isServing(machine) ? [uid] : NO_TERMS;
});

export function countServing(view: View, set: StoredSet): number {
  return view.count(serving, set.metadata.uid);
}
