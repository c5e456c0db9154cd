// Hands each durable change to the watchers that it may concern, so that thousands of narrow watches cost like one.

import type { Table } from "../resources/records.ts";
import { addToGroup } from "../runtime/groups.ts";
import { rememberFor } from "../runtime/memo.ts";
import type { DurableState } from "../store/durable.ts";
import type { ChangeListener } from "../store/state.ts";
import type { Change } from "../store/view.ts";
import type { Pin } from "./selectors.ts";

/** The watchers whose pins are in one place, by the value that they ask for. */
interface Group {
  read: Pin["read"];
  byValue: Map<string | undefined, Set<ChangeListener>>;
  unwatch(): void;
}

const groupsOf = rememberFor((_durable: DurableState) => new Map<string, Group>());

function dispatch({ read, byValue }: Group, changes: readonly Change[]): void {
  const shares = new Map<Set<ChangeListener>, Change[]>();
  const give = (listeners: Set<ChangeListener> | undefined, change: Change): void => {
    if (listeners) addToGroup(shares, listeners, change);
  };
  for (const change of changes) {
    const old = change.before && byValue.get(read(change.before));
    const present = change.after && byValue.get(read(change.after));
    give(old, change);
    if (present !== old) give(present, change);
  }
  for (const [listeners, share] of shares) for (const listener of listeners) listener(share);
}

/** Like `durable.watch`, but tells only of rows that have the pin's value, before the change or after it. */
export function watchPinned(durable: DurableState, table: Table, pin: Pin, listener: ChangeListener): () => void {
  const byPlace = groupsOf(durable);
  const place = `${table.kind} ${pin.place}`;
  const group: Group = byPlace.get(place) ?? {
    read: pin.read,
    byValue: new Map(),
    unwatch: durable.watch(table, (changes) => dispatch(group, changes)),
  };
  const listeners = group.byValue.get(pin.value) ?? new Set();
  group.byValue.set(pin.value, listeners.add(listener));
  byPlace.set(place, group);
  return () => {
    if (!listeners.delete(listener) || listeners.size > 0) return;
    group.byValue.delete(pin.value);
    if (group.byValue.size > 0) return;
    group.unwatch();
    byPlace.delete(place);
  };
}
