// What `drover restore` and `drover purge` show and write, or why they are refused.

import { isDeleting } from "../reconcile/controller.ts";
import { isLeftOver } from "../reconcile/moves/leftovers.ts";
import { released } from "../reconcile/release.ts";
import { activePlacement, Hosts, Machines, type StoredMachine, type StoredVolume } from "../reconcile/tables.ts";
import { claimEntry } from "../reconcile/trash/claim.ts";
import { serveClaimant } from "../reconcile/trash/controller.ts";
import {
  byClaimant,
  entriesOf,
  entryName,
  hasExpired,
  isInMotion,
  putEntry,
  TrashEntries,
  type TrashEntry,
} from "../reconcile/trash/entries.ts";
import { ephemeralVolumesOf } from "../reconcile/trash/records.ts";
import { activeHolderOf } from "../reconcile/trash/take.ts";
import { ApiError } from "../resources/api.ts";
import {
  API_VERSION,
  describeRef,
  idOf,
  keyOf,
  type Manifest,
  type ObjectRef,
  parseId,
  type Resource,
  refOf,
} from "../resources/object.ts";
import { formatBytes, MIB } from "../resources/quantity.ts";
import { kindOf, Machine, MachinePool } from "../resources/registry.ts";
import { type PurgeRequest, type RestoreRequest, TRASH_KEPT_MS, type TrashSummary } from "../resources/trash.ts";
import type { Environment } from "../runtime/environment.ts";
import type { Draft, View } from "../store/view.ts";
import { beyondEditor, isFromSource } from "./editors.ts";
import { perform } from "./perform.ts";
import { errorFor } from "./refusals.ts";
import { type Author, decideDeclaration } from "./steps.ts";

export function summaryOf(entry: TrashEntry): TrashSummary {
  const { id, host, pool, bytes, disks, trashedAt, claimant, order, problem } = entry;
  return {
    ...(parseId(entry.of) as Pick<TrashSummary, "kind" | "namespace" | "name">),
    ...{ id, host, pool, bytes, volumes: disks, problem },
    deletedAt: new Date(trashedAt).toISOString(),
    expiresAt: new Date(trashedAt + TRASH_KEPT_MS).toISOString(),
    state: claimant ? "Restoring" : order === "purge" ? "Purging" : "Kept",
  };
}

export function trashIn(view: View, now: number): TrashEntry[] {
  return [...view.all(TrashEntries)].filter((entry) => !hasExpired(entry, now));
}

function conflict(ref: ObjectRef, message: string): ApiError {
  return new ApiError("Conflict", `${describeRef(ref)} ${message}`);
}

function notInTrash(ref: ObjectRef, id?: string): ApiError {
  return new ApiError("NotFound", `the trash has no ${describeRef(ref)}${id ? ` with the id ${id}` : ""}`);
}

function checkArrived(view: View, ref: ObjectRef, { host, id, disks = [] }: TrashEntry): void {
  if ([id, ...disks].some((each) => isLeftOver(view, host, each)))
    throw conflict(ref, `was deleted while host ${host} was fenced, and reaches the trash only when that is back`);
}

function hasDisks(view: View, object: Resource): boolean {
  if (object.kind !== Machine.kind) return (object as StoredVolume).internal?.disk !== undefined;
  const machine = object as StoredMachine;
  return !!activePlacement(machine) || ephemeralVolumesOf(view, machine).some(({ internal }) => internal?.disk);
}

/** Throws unless the object, which has the entry's name, may take the entry. */
function checkHeir(view: View, object: Resource, entry: TrashEntry, replace: boolean | undefined): void {
  const ref = refOf(object);
  if (hasDisks(view, object)) {
    if (!replace)
      throw conflict(ref, "exists, with disks of its own; --replace puts those in the trash and these in their place");
    if (object.spec.protect === true)
      throw conflict(ref, "is protected, so its disks cannot be replaced; first set spec.protect to false");
  }
  if (object.kind === Machine.kind) return;
  const volume = object as StoredVolume;
  const active = activeHolderOf(view, volume);
  if (active) throw conflict(ref, `is in use by Machine ${active.metadata.name}; power that off first`);
  const holder = view.get(Machines, keyOf({ ...ref, name: volume.status.machine ?? "" }));
  const placement = holder && activePlacement(holder);
  if (placement && (placement.host !== entry.host || placement.driver !== entry.driver))
    throw conflict(ref, `is held by a machine on pool ${placement.pool}, out of reach of the disk on ${entry.pool}`);
}

/** A disk may hold what its machine took from a Secret. Without a manifest, nobody knows whether it does. */
function checkForEditor(view: View, ref: ObjectRef, { manifest }: TrashEntry): void {
  const refusal = !manifest
    ? "is in the trash without a manifest of its own, so only an admin may restore it"
    : isFromSource(view, ref)
      ? "is declared by a Source, so only an admin may restore it"
      : beyondEditor(view, ref, manifest);
  if (refusal) throw new ApiError("Forbidden", `${describeRef(ref)} ${refusal}`);
}

function manifestFor(ref: ObjectRef, { manifest, bytes = MIB }: TrashEntry): Manifest {
  if (manifest) return manifest;
  if (ref.kind === Machine.kind)
    throw conflict(ref, "is in the trash, but this store has no manifest of it; declare it, then add --replace");
  const { kind, ...metadata } = ref;
  return { apiVersion: API_VERSION, kind, metadata, spec: { size: formatBytes(Math.max(bytes, MIB)) } };
}

/** It comes back without an owner, so that the repository or configuration that declares it again may have it. */
function recreate(draft: Draft, manifest: Manifest, author: Author, environment: Environment): Resource {
  const step = decideDeclaration(draft, manifest, { ...author, force: true });
  if (Array.isArray(step)) throw errorFor(step);
  const object = perform(draft, step, environment) as Resource;
  return step.forced ? object : draft.put(released(object));
}

/** Returns the entries that are on their way back. */
export function restore(draft: Draft, request: RestoreRequest, author: Author, environment: Environment): TrashEntry[] {
  const { id, replace, ...ref } = request;
  const now = environment.clock.now();
  const existing = draft.get(kindOf(ref), keyOf(ref));
  if (existing && isDeleting(existing)) throw conflict(ref, "is still being deleted; restore it once it is gone");
  if (draft.count(byClaimant, idOf(ref)) > 0) throw conflict(ref, "is being restored already");
  const entry = entriesOf(draft, ref, now).find((each) => each.order !== "purge" && (id ?? each.id) === each.id);
  if (!entry) throw notInTrash(ref, id);
  if (author.editor) checkForEditor(draft, ref, entry);
  if (draft.get(MachinePool, entry.pool)?.spec.namespaces?.includes(ref.namespace) === false)
    throw conflict(ref, `has its disks on pool ${entry.pool}, which is reserved for other namespaces`);
  checkArrived(draft, ref, entry);
  if (entry.claimant) throw conflict(ref, `is being restored with ${describeRef(parseId(entry.claimant))}`);
  if (existing) checkHeir(draft, existing, entry, replace);
  claimEntry(draft, entry, existing ?? recreate(draft, manifestFor(ref, entry), author, environment), now);
  // In this write, so that nobody takes a Ready from before it for the restored one.
  serveClaimant(draft, idOf(ref), { ...environment, hints: new Map() });
  return draft.find(byClaimant, idOf(ref));
}

/** A machine's ephemeral volumes go with it. Returns the entries that are to go. */
export function purge(draft: Draft, { ids, ...ref }: PurgeRequest, now: number): TrashEntry[] {
  const named = entriesOf(draft, ref, now);
  const missing = ids.find((id) => !named.some((entry) => entry.id === id));
  if (missing !== undefined) throw notInTrash(ref, missing);
  const doomed = named
    .filter(({ id }) => ids.includes(id))
    .flatMap((entry) => [
      entry,
      ...(entry.disks ?? []).flatMap((disk) => draft.get(TrashEntries, entryName(entry.host, disk)) ?? []),
    ]);
  for (const entry of doomed) checkArrived(draft, ref, entry);
  const isStuck = ({ problem, host }: TrashEntry): boolean => !!problem || !!draft.get(Hosts, host)?.silence;
  if (doomed.some(isInMotion) && !doomed.some(isStuck))
    throw conflict(ref, "is on its way out of the trash or into it, so nothing was purged");
  // What is out has to go back first, and is then listed again.
  return doomed.map((entry) =>
    putEntry(draft, { ...entry, claimant: undefined, problem: undefined, order: entry.out ? "return" : "purge" }),
  );
}
