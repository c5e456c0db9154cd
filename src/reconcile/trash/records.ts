// Keeps the entries in step with what hosts say.

import { specOf } from "../../resources/kind.ts";
import type { Hello } from "../../resources/link.ts";
import { idOf, refOf } from "../../resources/object.ts";
import { Machine, Volume } from "../../resources/registry.ts";
import type { TrashReport } from "../../resources/trash.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { Draft, View } from "../../store/view.ts";
import { ownedIn } from "../indexes.ts";
import { manifestOf } from "../lifecycle.ts";
import { isLeftOver } from "../moves/leftovers.ts";
import { activePlacement, type Placement, type StoredMachine, type StoredVolume } from "../tables.ts";
import { entriesByHost, entryName, isInMotion, putEntry, TrashEntries } from "./entries.ts";

export function ephemeralVolumesOf(view: View, { metadata }: StoredMachine): StoredVolume[] {
  return view.find(ownedIn(Volume), metadata.uid) as StoredVolume[];
}

/** Call when the machine's vm has gone to the trash, or is bound to. */
export function noteTrashedVm(draft: Draft, machine: StoredMachine, clock: Clock): void {
  const { host, driver, pool, vmId: id, number: placement } = activePlacement(machine) as Placement;
  const disks = ephemeralVolumesOf(draft, machine).flatMap(({ internal }) => internal?.disk?.id ?? []);
  const about = { of: idOf(refOf(machine)), manifest: manifestOf(machine), trashedAt: clock.now() };
  putEntry(draft, { host, driver, pool, id, placement, disks, ...about });
}

/** With `out`, the host has yet to put it there. */
export function noteTrashedDisk(draft: Draft, volume: StoredVolume, clock: Clock, out?: true): void {
  if (!volume.internal?.disk) return;
  const { host, driver, pool, id, bytes = 0 } = volume.internal.disk;
  putEntry(draft, {
    ...{ host, driver, pool, id, out, of: idOf(refOf(volume)), trashedAt: clock.now() },
    bytes: Math.max(bytes, specOf(Volume, volume).size),
    manifest: volume.metadata.owner?.type === "parent" ? undefined : manifestOf(volume),
  });
}

/** The host's own list decides what is there, and since when. */
export function recordTrashAtHello(draft: Draft, host: string, drivers: Hello["drivers"]): void {
  const items = new Map(
    drivers.flatMap(({ name, trash = [] }) => trash.map((item) => [item.tags.id, { driver: name, ...item }])),
  );
  for (const entry of draft.find(entriesByHost, host))
    if (!items.has(entry.id) && !isInMotion(entry) && !isLeftOver(draft, host, entry.id)) draft.delete(entry);
  for (const { driver, tags, trashedAt, bytes } of items.values()) {
    const { id, pool, placement, namespace, name } = tags;
    const of = idOf({ kind: placement === undefined ? Volume.kind : Machine.kind, namespace, name });
    const known = draft.get(TrashEntries, entryName(host, id));
    if (!known) putEntry(draft, { host, driver, pool, id, of, placement, bytes, trashedAt });
    else if (trashedAt < known.trashedAt - 60_000) putEntry(draft, { ...known, trashedAt });
  }
}

export function recordTrashReport(draft: Draft, host: string, { id, order, problem }: TrashReport, clock: Clock): void {
  const entry = draft.get(TrashEntries, entryName(host, id));
  if (entry?.order !== order) return;
  const done = { ...entry, order: undefined, problem: undefined };
  if (problem !== undefined) putEntry(draft, { ...entry, problem });
  else if (order === "purge") draft.delete(entry);
  else if (order === "restore") putEntry(draft, { ...done, out: true });
  else putEntry(draft, { ...done, out: undefined, trashedAt: clock.now() });
}
