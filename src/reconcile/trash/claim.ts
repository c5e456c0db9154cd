// Marks entries as wanted. The claim is all that a restore writes; hosts and controllers do the rest.

import { ephemeralName } from "../../resources/kinds/machine.ts";
import { idOf, keyOf, type Manifest, type ObjectRef, refOf } from "../../resources/object.ts";
import { Machine, Volume } from "../../resources/registry.ts";
import type { Environment } from "../../runtime/environment.ts";
import type { Draft, View } from "../../store/view.ts";
import { isDeleting } from "../controller.ts";
import { advanceMachine } from "../machine/advance.ts";
import { isLeftOver } from "../moves/leftovers.ts";
import { activePlacement, Machines, type StoredMachine, Volumes } from "../tables.ts";
import { byClaimant, entriesOf, putEntry, TrashEntries, type TrashEntry } from "./entries.ts";

/** What was deleted from a fenced host is listed at once, but reaches the trash only when the host is back. */
export function isFree(view: View, { claimant, order, host, id }: TrashEntry): boolean {
  return claimant === undefined && order !== "purge" && !isLeftOver(view, host, id);
}

function ephemeralRefsOf(machine: Manifest): ObjectRef[] {
  const { name, namespace } = machine.metadata;
  return ((machine as StoredMachine).spec.volumes ?? [])
    .filter(({ ephemeral }) => ephemeral)
    .map((slot) => ({ kind: Volume.kind, namespace, name: ephemeralName(name, slot.name) }));
}

/** Claims the entry for the object. A vm comes with those of its ephemeral disks that the machine declares. */
export function claimEntry(draft: Draft, entry: TrashEntry, object: Manifest, now: number): void {
  const belongs = (disk: TrashEntry): boolean =>
    isFree(draft, disk) && disk.host === entry.host && (entry.disks?.includes(disk.id) ?? true);
  const refs = object.kind === Machine.kind ? ephemeralRefsOf(object) : [];
  const disks = refs.flatMap((ref) => entriesOf(draft, ref, now).find(belongs) ?? []);
  for (const each of [entry, ...disks]) putEntry(draft, { ...each, claimant: idOf(refOf(object)) });
}

type Fits = (entry: TrashEntry) => boolean;

function newestFree(view: View, ref: ObjectRef, now: number, fits: Fits): TrashEntry | undefined {
  return view.count(byClaimant, idOf(ref)) > 0
    ? undefined
    : entriesOf(view, ref, now).find((entry) => isFree(view, entry) && fits(entry));
}

/**
 * Call in the write that declares a Machine or Volume, after it. What the object would have started afresh comes
 * from the trash instead, if it is there: the object waits for it. Disks that it already has are never touched.
 * Returns whether anything is to come back.
 */
export function claimFromTrash(
  draft: Draft,
  manifest: Manifest,
  environment: Environment,
  fits: Fits = () => true,
): boolean {
  if (draft.size(TrashEntries) === 0 || (manifest.kind !== Machine.kind && manifest.kind !== Volume.kind)) return false;
  const now = environment.clock.now();
  const key = keyOf(manifest.metadata);
  const machine = manifest.kind === Machine.kind ? draft.get(Machines, key) : undefined;
  if (machine && activePlacement(machine) && !isDeleting(machine)) {
    const missing = ephemeralRefsOf(machine).filter((ref) => !draft.get(Volumes, keyOf(ref)));
    const entries = missing.flatMap((ref) => newestFree(draft, ref, now, fits) ?? []);
    for (const entry of entries) putEntry(draft, { ...entry, claimant: entry.of });
    // A claim lapses unless its volume exists.
    if (entries.length > 0) advanceMachine(draft, machine, { ...environment, hints: new Map() });
    return entries.length > 0;
  }
  const volume = manifest.kind === Volume.kind ? draft.get(Volumes, key) : undefined;
  if (volume?.internal?.disk && !isDeleting(volume)) return false;
  const entry = newestFree(draft, refOf(manifest), now, fits);
  if (entry) claimEntry(draft, entry, manifest, now);
  return entry !== undefined;
}
