// Sees each claim through, and drops the entries that hosts have emptied by now.
import { keyOf, parseId, type Resource } from "../../resources/object.ts";
import { Intents } from "../../resources/records.ts";
import { MachinePool } from "../../resources/registry.ts";
import { TRASH_KEPT_MS } from "../../resources/trash.ts";
import { type Change, type Draft, defineIndex, type View } from "../../store/view.ts";
import { BATCH_SIZE, type Context, type Controller, isDeleting, isRedeclared, watch } from "../controller.ts";
import { advanceMachine } from "../machine/advance.ts";
import { freesRoom } from "../machine/placement.ts";
import { activePlacement, Hosts, Machines, type StoredMachine, type StoredVolume, Volumes } from "../tables.ts";
import { withVolumeStatus } from "../volume.ts";
import { byClaimant, claimedBy, hasExpired, putEntry, TrashEntries, type TrashEntry } from "./entries.ts";
import { activeHolderOf, swapDisk } from "./take.ts";

const EXPIRY = "trash expiry";
/** Expired entries are hidden at once, so they can be dropped many at a time. */
const EXPIRY_STEP_MS = 60 * 60 * 1000;

const outByHost = defineIndex(TrashEntries, ({ host, claimant, out }) => (claimant && out ? [host, ""] : []));

/** Those that have all they claimed within reach, and wait for room. "" stands for every host. */
function claimantsOn(view: View, host: string): string[] {
  return view.find(outByHost, host).map(({ claimant }) => claimant as string);
}

function* concerned(change: Change<Resource>, view: View): Iterable<string> {
  const id = `${change.kind}/${change.key}`;
  if (isRedeclared(change) && view.count(byClaimant, id) > 0) yield id;
  if (change.kind !== Machines.kind) return;
  const { before, after } = change as Change<StoredMachine>;
  if (freesRoom({ ...change, before, after }) || before?.internal?.observed !== after?.internal?.observed)
    for (const { host } of before?.internal?.placements ?? []) yield* claimantsOn(view, host);
}

function serveVolume(draft: Draft, volume: StoredVolume, [entry]: readonly TrashEntry[], context: Context): void {
  if (entry?.out && !activeHolderOf(draft, volume)) swapDisk(draft, volume, entry, context);
  const key = keyOf(volume.metadata);
  draft.put(withVolumeStatus(draft, draft.get(Volumes, key) as StoredVolume, context));
  const holder = draft.get(Machines, keyOf({ ...volume.metadata, name: volume.status.machine ?? "" }));
  if (holder) advanceMachine(draft, holder, context);
}

function serveMachine(draft: Draft, machine: StoredMachine, entries: readonly TrashEntry[], context: Context): void {
  const placement = activePlacement(machine);
  // A store from a backup may still count on the very vm that has now come back.
  const isOwn = ({ host, id }: TrashEntry): boolean => host === placement?.host && id === placement.vmId;
  if (entries.some(isOwn) && entries.every(({ out }) => out)) for (const entry of entries) draft.delete(entry);
  advanceMachine(draft, machine, context);
  // What is left once the vm has been taken or purged, the machine does not declare.
  const left = claimedBy(draft, machine);
  if (left.every(({ placement }) => placement === undefined))
    for (const entry of left) putEntry(draft, { ...entry, claimant: undefined });
}

export function serveClaimant(draft: Draft, id: string, context: Context): undefined {
  const ref = parseId(id);
  const object = draft.get(ref, keyOf(ref)) as Resource | undefined;
  const entries = draft.find(byClaimant, id);
  if (object && !isDeleting(object)) {
    if (ref.kind === Machines.kind) serveMachine(draft, object as StoredMachine, entries, context);
    else serveVolume(draft, object as StoredVolume, entries, context);
  } else if (draft.get(Intents, id)?.cause !== "successor") {
    for (const entry of entries) putEntry(draft, { ...entry, claimant: undefined });
  }
}

export const restoreController: Controller = {
  name: "restore",
  watches: [
    watch(TrashEntries, ({ before, after }) => [before?.claimant ?? [], after?.claimant ?? []].flat()),
    ...[Machines, Volumes].map(({ kind }) =>
      watch({ kind }, (change, view) => (view.size(TrashEntries) > 0 ? concerned(change as never, view) : undefined)),
    ),
    watch(Intents, ({ key }, view) => (view.count(byClaimant, key) > 0 ? [key] : undefined)),
    watch(MachinePool, (change, view) => (isRedeclared(change) ? claimantsOn(view, "") : undefined)),
    watch(Hosts, ({ key }, view) => claimantsOn(view, key)),
  ],
  reconcile: serveClaimant,
};

export const trashExpiryController: Controller = {
  name: "expiry",
  watches: [watch(TrashEntries, ({ before }) => (before ? undefined : [EXPIRY]))],
  reconcile(draft, _, { clock, hints }) {
    const now = clock.now();
    const due = hints.get(EXPIRY) ?? 0;
    if (due > now) return { againInMs: due - now };
    let oldest = now;
    let dropped = 0;
    for (const entry of draft.all(TrashEntries)) {
      if (!hasExpired(entry, now)) oldest = Math.min(oldest, entry.trashedAt);
      else if (dropped++ === BATCH_SIZE) return "again";
      else draft.delete(entry);
    }
    if (draft.size(TrashEntries) === 0) return undefined;
    const againInMs = Math.max(oldest + TRASH_KEPT_MS - now, EXPIRY_STEP_MS);
    hints.set(EXPIRY, now + againInMs);
    return { againInMs };
  },
};
