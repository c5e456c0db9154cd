// Copies that have no right to run, and the orders to remove them. An order outlives its machine, until it is confirmed.
import type { CopyRemoval, VmReport } from "../../resources/link.ts";
import { keyOf } from "../../resources/object.ts";
import { type Draft, defineIndex, type View } from "../../store/view.ts";
import { Hosts, type Leftover, Leftovers, type Placement, type StoredMachine } from "../tables.ts";

export const leftoversByHost = defineIndex(Leftovers, ({ host }) => [host]);

const leftoversByPart = defineIndex(Leftovers, ({ host, removal }) =>
  [removal.tags.id, ...removal.disks].map((id) => `${host}/${id}`),
);

const keptByMachine = defineIndex(Leftovers, ({ keptFor }) => (keptFor ? [keptFor] : []));

/** By machine, the copies that it was not moved or taken from in good order. */
const abandoned = defineIndex(Leftovers, ({ removal }) => (removal.trash ? [keyOf(removal.tags)] : []));

/** Whether another host may still run a copy that a restored store started before it learnt of a later one. */
export function mayRunElsewhere(view: View, key: string, host: string): boolean {
  if (view.size(Leftovers) === 0) return false;
  return view.find(abandoned, key).some((copy) => copy.host !== host && !view.get(Hosts, copy.host)?.fenced);
}

function nameOf(host: string, id: string, placement: number): string {
  return `${host}/${id}/${placement}`;
}

/** Whether the host still has an old copy of this vm or disk. */
export function isLeftOver(view: View, host: string, id: string): boolean {
  return view.size(Leftovers) > 0 && view.count(leftoversByPart, `${host}/${id}`) > 0;
}

export function putLeftover(draft: Draft, host: string, removal: CopyRemoval, keptFor?: string): void {
  const name = nameOf(host, removal.tags.id, removal.tags.placement);
  draft.put<Leftover>({ kind: "Leftover", metadata: { name }, host, removal, keptFor });
}

type Fate = Pick<CopyRemoval, "disks"> & { trash?: boolean; unfinished?: boolean; kept?: boolean };

/** Orders a placement's copy removed. One that is `kept` waits for `releaseKept`. */
export function leave(draft: Draft, { metadata }: StoredMachine, placement: Placement, fate: Fate): void {
  const { host, driver, pool, vmId, number } = placement;
  const { disks, trash = false, unfinished = false, kept } = fate;
  const tags = { id: vmId, namespace: metadata.namespace ?? "", name: metadata.name, pool, placement: number };
  putLeftover(
    draft,
    host,
    { order: "discard", driver, tags, disks, trash, unfinished },
    kept ? metadata.uid : undefined,
  );
}

export function dropLeftovers(draft: Draft, host: string, id: string): void {
  for (const leftover of draft.find(leftoversByPart, `${host}/${id}`)) draft.delete(leftover);
}

export function releaseKept(draft: Draft, { metadata }: StoredMachine): void {
  for (const leftover of draft.find(keptByMachine, metadata.uid)) draft.put({ ...leftover, keptFor: undefined });
}

export function discardOf(leftover: Leftover | undefined): CopyRemoval | undefined {
  return leftover?.keptFor ? undefined : leftover?.removal;
}

/** Drops the order that the report confirms, and returns the key of the machine that the copy was of. */
export function confirmDiscard(draft: Draft, host: string, { id, discarded, settled }: VmReport): string | undefined {
  const leftover = settled ? draft.get(Leftovers, nameOf(host, id, discarded ?? 0)) : undefined;
  if (!leftover || !discardOf(leftover)) return undefined;
  draft.delete(leftover);
  return keyOf(leftover.removal.tags);
}
