// The server's record of each vm and disk in a host's trash. An order on one stays until the host has confirmed it.
import { idOf, type Manifest, type ObjectRef, type Resource, refOf } from "../../resources/object.ts";
import { defineTable, type Row } from "../../resources/records.ts";
import { TRASH_KEPT_MS, type TrashOrder } from "../../resources/trash.ts";
import type { Site } from "../../scheduler/constraints.ts";
import { type Draft, defineIndex, type View } from "../../store/view.ts";

export interface TrashEntry extends Row, Required<Site> {
  kind: "TrashEntry";
  id: string;
  /** The id of the machine or volume that it was part of. */
  of: string;
  trashedAt: number;
  bytes?: number;
  /** Set for a vm. */
  placement?: number;
  /** The ids of the ephemeral disks that a vm had. Absent, like `manifest`, if only the host knew of the entry. */
  disks?: string[];
  manifest?: Manifest;
  /** The id of the object that waits for it: for an ephemeral disk, that may be its machine. */
  claimant?: string;
  /** Set while the host has it out of the trash. */
  out?: true;
  order?: TrashOrder["order"];
  /** Why the host could not carry out the order. */
  problem?: string;
}
export const TrashEntries = defineTable<TrashEntry>("TrashEntry");

export const entriesByHost = defineIndex(TrashEntries, ({ host }) => [host]);
export const orderedByHost = defineIndex(TrashEntries, ({ host, order }) => (order ? [host] : []));
const byObject = defineIndex(TrashEntries, ({ of }) => [of]);
export const byClaimant = defineIndex(TrashEntries, ({ claimant }) => (claimant ? [claimant] : []));

export function entryName(host: string, id: string): string {
  return `${host}/${id}`;
}

/** Stores the entry with the order that follows from who wants it and where it is. */
export function putEntry(draft: Draft, entry: Omit<TrashEntry, "kind" | "metadata">): TrashEntry {
  const { host, id, claimant, out } = entry;
  const needed = claimant ? (out ? undefined : "restore") : out && "return";
  const metadata = { name: entryName(host, id) };
  return draft.put<TrashEntry>({ ...entry, kind: "TrashEntry", metadata, order: entry.order ?? needed });
}

export function trashOrderOf(entry: TrashEntry | undefined): TrashOrder | undefined {
  if (!entry?.order) return undefined;
  const { order, driver, id, placement } = entry;
  return { order, driver, id, sort: placement === undefined ? "disk" : "vm" };
}

/** Whether it may be out of the trash, though no object has it. */
export function isInMotion(entry: TrashEntry | undefined): boolean {
  return entry?.out !== undefined || entry?.order === "restore";
}

export function hasExpired(entry: TrashEntry, now: number): boolean {
  return !isInMotion(entry) && entry.trashedAt + TRASH_KEPT_MS <= now;
}

/** Newest first. */
export function entriesOf(view: View, ref: ObjectRef, now: number): TrashEntry[] {
  return view
    .find(byObject, idOf(ref))
    .filter((entry) => !hasExpired(entry, now))
    .reverse()
    .sort((one, other) => other.trashedAt - one.trashedAt);
}

const NONE: readonly TrashEntry[] = [];

export function claimedBy(view: View, object: Resource<unknown>): readonly TrashEntry[] {
  return view.size(TrashEntries) === 0 ? NONE : view.find(byClaimant, idOf(refOf(object)));
}

/** Undefined unless the object waits for a host to take something out of the trash. */
export function waitForTrash(view: View, object: Resource<unknown>): string | undefined {
  const late = claimedBy(view, object).find(({ out }) => !out);
  if (!late) return undefined;
  return late.problem
    ? `${late.of} cannot be restored: ${late.problem}; to go without it, use drover purge`
    : `waiting for the host of pool ${late.pool} to take it out of the trash`;
}
