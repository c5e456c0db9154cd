// Brings a store that does not lead up to date with the shared database.
import { keyOf } from "../../resources/object.ts";
import { type Row, revisionOf } from "../../resources/records.ts";
import { sameJson } from "../../resources/same-json.ts";
import { type Clock, forEachSliced } from "../../runtime/clock.ts";
import { decodeRow } from "../codec.ts";
import type { Batch } from "../database.ts";
import type { Store } from "../store.ts";
import type { Change } from "../view.ts";
import type { Leader, SharedDatabase } from "./database.ts";

function uidOf({ metadata }: Row): unknown {
  return (metadata as { uid?: string }).uid;
}

/** A batch has only the last version of a row. One with another uid means that the first was removed in between. */
function changesOf(change: Change): Change[] {
  const { revision, kind, key, before, after } = change;
  if (!before || !after || uidOf(before) === uidOf(after)) return before || after ? [change] : [];
  return [
    { revision: revision - 1, kind, key, before },
    { revision, kind, key, after },
  ];
}

async function apply(clock: Clock, store: Store, { ids, bodies, revisions, revision }: Batch): Promise<void> {
  const changes: Change[] = [];
  await forEachSliced(clock, ids.entries(), ([index, id]) => {
    const kind = id.slice(0, id.indexOf("/"));
    const [key, body] = [id.slice(kind.length + 1), bodies[index]];
    const [before, after] = [store.durable.get({ kind }, key), body ? decodeRow(body, store.keyring) : undefined];
    changes.push(...changesOf({ revision: revisions?.[index] ?? revision, kind, key, before, after }));
  });
  const ordered = changes.toSorted((one, other) => one.revision - other.revision);
  store.absorb(changes, ordered, revision);
}

/** Watchers that are there get the difference, and later ones have to list again. */
async function readAfresh(clock: Clock, store: Store, database: SharedDatabase): Promise<void> {
  const { bodies, revision } = await database.read();
  const gone = new Set(store.durable.everything());
  const changes: Change[] = [];
  await forEachSliced(clock, bodies, (body) => {
    const after = decodeRow(body, store.keyring);
    const key = keyOf(after.metadata);
    const before = store.durable.get(after, key);
    if (before) gone.delete(before);
    if (sameJson(before, after)) return;
    changes.push(...changesOf({ revision: revisionOf(after), kind: after.kind, key, before, after }));
  });
  for (const before of gone) changes.push({ revision, kind: before.kind, key: keyOf(before.metadata), before });
  store.absorb(changes, changes, revision);
  store.durable.forgetHistory();
}

/** Resolves, once the store has all that was durable at the call, to who led then. */
export async function catchUp(clock: Clock, store: Store, database: SharedDatabase): Promise<Leader> {
  const { batches, leader } = await database.tail(store.durable.revision);
  if (!batches) await readAfresh(clock, store, database);
  for (const batch of batches ?? []) await apply(clock, store, batch);
  return leader;
}
