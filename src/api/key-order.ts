// The keys of a kind in order, so that a page of a list costs what it shows and no list sorts the whole kind again.

import { setImmediate as nextTurn } from "node:timers/promises";
import { keyOf } from "../resources/object.ts";
import type { Table } from "../resources/records.ts";
import { rememberFor } from "../runtime/memo.ts";
import type { DurableState } from "../store/durable.ts";

const SORTED_AT_ONCE = 10_000;

const ordersOf = rememberFor((_durable: DurableState) => new Map<string, KeyOrder>());

/** Made by the first list of a kind. It is dropped once it has had more news than it has keys, and no list meanwhile. */
class KeyOrder {
  readonly #exists: (key: string) => boolean;
  #sorted: string[] = [];
  readonly #added: string[];
  #removals = 0;
  #news = 0;

  constructor(durable: DurableState, table: Table, drop: () => void) {
    this.#exists = (key) => durable.get(table, key) !== undefined;
    this.#added = Array.from(durable.all(table), ({ metadata }) => keyOf(metadata));
    const unwatch = durable.watch(table, (changes) => {
      for (const { key, before, after } of changes) {
        if (before && after) continue;
        this.#news++;
        if (after) this.#added.push(key);
        else this.#removals++;
      }
      if (this.#news <= this.#sorted.length + SORTED_AT_ONCE) return;
      unwatch();
      drop();
    });
  }

  /** Takes in some of the new keys, and returns whether more are left than `keys` should take at once. */
  catchUp(): boolean {
    if (this.#added.length <= SORTED_AT_ONCE) return false;
    this.#merge(this.#added.splice(-Math.max(SORTED_AT_ONCE, this.#sorted.length >> 3)));
    return true;
  }

  get keys(): readonly string[] {
    this.#merge(this.#added.splice(0));
    // A key that went and came back is there twice.
    if (this.#removals > 0)
      this.#sorted = this.#sorted.filter((key, index, all) => key !== all[index - 1] && this.#exists(key));
    this.#removals = 0;
    return this.#sorted;
  }

  /** Sorting two runs that are in order only merges them. */
  #merge(keys: string[]): void {
    this.#news = 0;
    if (keys.length > 0) this.#sorted = this.#sorted.concat(keys.sort()).sort();
  }
}

function orderOf(durable: DurableState, table: Table): KeyOrder {
  const byKind = ordersOf(durable);
  const order = byKind.get(table.kind) ?? new KeyOrder(durable, table, () => byKind.delete(table.kind));
  byKind.set(table.kind, order);
  return order;
}

/** Does any long sorting, letting others in, so that `sortedKeys` is then quick. */
export async function prepareOrder(durable: DurableState, table: Table): Promise<void> {
  while (orderOf(durable, table).catchUp()) await nextTurn();
}

export function sortedKeys(durable: DurableState, table: Table): readonly string[] {
  return orderOf(durable, table).keys;
}

/** Where the keys after this one begin. */
export function indexAfter(keys: readonly string[], key: string): number {
  let [low, high] = [0, keys.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((keys[middle] as string) <= key) low = middle + 1;
    else high = middle;
  }
  return low;
}
