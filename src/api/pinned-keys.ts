// Indexes that selectors earn by being used, so that many narrow lists do not each look at every object.

import { keyOf } from "../resources/object.ts";
import type { Table } from "../resources/records.ts";
import { rememberFor } from "../runtime/memo.ts";
import { IndexContents } from "../store/derived.ts";
import type { DurableState } from "../store/durable.ts";
import type { Pin } from "./selectors.ts";

const MOST_INDEXES = 8;
/** How many rows the lists on one place must have looked at in vain, before an index of it is made. */
const WASTE_BEFORE_INDEX = 500_000;
/** An index goes after so many changes without a list. */
const MOST_IDLE_CHANGES = 100_000;
/** More keys than this are not sorted for one list. */
const MOST_KEYS = 2000;

interface Place {
  wasted: number;
  index?: { contents: IndexContents; idleChanges: number; unwatch(): void };
}

const placesOf = rememberFor((_durable: DurableState) => new Map<string, Place>());

/** The most recently used stay. */
function placeFor(durable: DurableState, table: Table, pin: Pin): Place {
  const places = placesOf(durable);
  const id = `${table.kind} ${pin.place}`;
  const place = places.get(id) ?? { wasted: 0 };
  places.delete(id);
  places.set(id, place);
  for (const [oldest, { index }] of places) {
    if (places.size <= MOST_INDEXES) break;
    index?.unwatch();
    places.delete(oldest);
  }
  return place;
}

export function noteWaste(durable: DurableState, table: Table, pin: Pin, rows: number): void {
  const place = placeFor(durable, table, pin);
  place.wasted += rows;
  if (place.index || place.wasted < WASTE_BEFORE_INDEX) return;
  const contents = new IndexContents({ kind: table.kind, terms: (row) => [pin.read(row) ?? ""] });
  for (const row of durable.all(table)) contents.update(keyOf(row.metadata), undefined, row);
  const unwatch = durable.watch(table, (changes) => {
    for (const { key, before, after } of changes) contents.update(key, before, after);
    index.idleChanges += changes.length;
    if (index.idleChanges <= MOST_IDLE_CHANGES) return;
    unwatch();
    Object.assign(place, { wasted: 0, index: undefined });
  });
  const index = { contents, idleChanges: 0, unwatch };
  place.index = index;
}

/** In order, at least the keys of the rows that have the pin's value; or undefined if no index helps. */
export function pinnedKeys(durable: DurableState, table: Table, pin: Pin): string[] | undefined {
  const { index } = placeFor(durable, table, pin);
  if (!index || index.contents.count(pin.value) > MOST_KEYS) return undefined;
  index.idleChanges = 0;
  return [...index.contents.keys(pin.value)].sort();
}
