// What one caller may see of the durable state. Every view is made from these, and so keeps to its namespaces.
import { driftItem } from "../../../sync/drift/list.ts";
import { PAGE_SIZE } from "../../resources/dashboard.ts";
import { commitCells } from "../../resources/describe.ts";
import { type Drift, type DriftItem, Drifts, hasEnded } from "../../resources/drift.ts";
import type { Event } from "../../resources/event.ts";
import { JudgedCommits } from "../../resources/history.ts";
import { Events, olderFirst, type Row, type Table } from "../../resources/records.ts";
import { Source } from "../../resources/registry.ts";
import type { Commit, Page } from "../../resources/screens.ts";
import { type Suspension, Suspensions } from "../../resources/suspension.ts";
import type { Caller } from "../../resources/token.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { Store } from "../../store/store.ts";
import type { RowOf } from "../../store/view.ts";
import { maySee, reaches } from "../reach.ts";
import type { Census } from "./census.ts";

export interface Sight {
  clock: Clock;
  store: Store;
  census: Census;
  caller: Caller;
}

export function allSeen<T extends Table>({ store, caller }: Sight, table: T): Array<RowOf<T>> {
  return [...store.durable.all(table)].filter((row) => maySee(caller, row as Row));
}

/** Newest first. */
export function eventsSeen(sight: Sight): Event[] {
  return allSeen(sight, Events).sort(olderFirst).reverse();
}

export function driftSeen({ store, caller }: Sight): Drift[] {
  return [...store.durable.all(Drifts)].filter((drift) => !hasEnded(drift) && reaches(caller, drift.object.namespace));
}

export function presentDrift({ store }: Sight, drift: Drift): DriftItem {
  return driftItem(store.glance, drift);
}

export function suspensionsSeen({ store, caller }: Sight): Suspension[] {
  return [...store.durable.all(Suspensions)].filter(({ object }) => reaches(caller, object.namespace));
}

/** Newest first, of all Sources. */
export function commitsSeen(sight: Sight): Commit[] {
  const sources = new Set(allSeen(sight, Source).map(({ metadata }) => metadata.name));
  const lackingOneInForce = new Set(sources);
  return [...sight.store.durable.all(JudgedCommits)]
    .filter(({ metadata }) => sources.has(metadata.namespace))
    .sort((one, other) => Number(other.metadata.name) - Number(one.metadata.name))
    .map(({ entry, metadata: { namespace: source } }) => {
      const isInForce = entry.outcome === "Applied" && lackingOneInForce.delete(source);
      return { ...entry, source, isInForce, cells: commitCells(entry, isInForce) };
    })
    .sort((one, other) => Date.parse(other.judgedAt) - Date.parse(one.judgedAt));
}

/** A page past the end gives the last, since a list may shrink while it is looked at. */
export function pageOf<T, Shown>(all: T[], present: (item: T) => Shown, asked = 1, size = PAGE_SIZE): Page<Shown> {
  const number = Math.max(1, Math.min(asked, Math.ceil(all.length / size)));
  return { items: all.slice((number - 1) * size, number * size).map(present), total: all.length, number };
}

/** Whether a text has every word of the search, in any letter case. */
export function matcherFor(search: string = ""): ((text: string) => boolean) | undefined {
  const words = [...new Set(search.toLowerCase().match(/\S+/g))];
  if (words.length === 0) return undefined;
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}
