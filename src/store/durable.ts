// What readers and watchers see: only writes that the database has taken. They see events one by one, not in pages.
import { keyOf } from "../resources/object.ts";
import { Events, type Row, type Table } from "../resources/records.ts";
import { findKind, Secret } from "../resources/registry.ts";
import { asEventChanges, EventPages, eventsOn } from "./event-pages.ts";
import type { ChangeListener } from "./state.ts";
import type { Change, RowOf, Rows } from "./view.ts";

/** How many changes of a kind a watch can replay, at the least. Each keeps an old row in memory, and some are large. */
function historyKeptOf(kind: string): number {
  if (kind === Secret.kind) return 200;
  return kind === EventPages.kind || findKind(kind) ? 5_000 : 0;
}

interface Shelf {
  rows: Map<string, Row>;
  history: Change[];
  historyKept: number;
  /** Changes up to this revision can no longer be replayed. */
  forgotten: number;
  watchers: Set<ChangeListener>;
}

export class DurableState implements Rows {
  readonly #shelves = new Map<string, Shelf>();
  #openedAt: number;
  #revision: number;

  constructor(rows: Row[], revision: number) {
    this.#openedAt = revision;
    this.#revision = revision;
    for (const row of rows) this.#shelf(row.kind).rows.set(keyOf(row.metadata), row);
  }

  get revision(): number {
    return this.#revision;
  }

  get<T extends Table>(table: T, key: string): RowOf<T> | undefined {
    return this.#shelf(table.kind).rows.get(key) as RowOf<T> | undefined;
  }

  all<T extends Table>(table: T): Iterable<RowOf<T>> {
    if (table.kind === Events.kind) return [...this.all(EventPages)].flatMap<Row>(eventsOn) as Array<RowOf<T>>;
    return this.#shelf(table.kind).rows.values() as Iterable<RowOf<T>>;
  }

  /** The rows of every kind, as of this instant. */
  everything(): Row[] {
    return ([] as Row[]).concat(...Array.from(this.#shelves.values(), ({ rows }) => [...rows.values()]));
  }

  /** The changes to a kind after a revision, or undefined if that revision is too old or has yet to come. */
  changesSince(table: Table, revision: number): Change[] | undefined {
    if (table.kind === Events.kind) {
      const changes = this.changesSince(EventPages, revision);
      // On a follower, one change to a page may span that revision.
      return changes && asEventChanges(changes).filter((change) => !change.after || change.revision > revision);
    }
    const { history, forgotten } = this.#shelf(table.kind);
    if (revision < forgotten || revision > this.#revision) return undefined;
    return history.slice(history.findLastIndex((change) => change.revision <= revision) + 1);
  }

  /** Tells of each durable change to a kind from now on. Returns a function that ends the watch. */
  watch(table: Table, listener: ChangeListener): () => void {
    if (table.kind === Events.kind) return this.watch(EventPages, (changes) => listener(asEventChanges(changes)));
    const { watchers } = this.#shelf(table.kind);
    watchers.add(listener);
    return () => watchers.delete(listener);
  }

  /** After a leap over changes that were never seen, nothing before now can be replayed. */
  forgetHistory(): void {
    this.#openedAt = this.#revision;
    for (const shelf of this.#shelves.values()) Object.assign(shelf, { history: [], forgotten: this.#revision });
  }

  /** Makes a whole batch visible at once, and only then tells the watchers. */
  publish(changes: readonly Change[], revision: number): void {
    const lengthsBefore = new Map<Shelf, number>();
    for (const change of changes) {
      const shelf = this.#shelf(change.kind);
      if (!lengthsBefore.has(shelf)) lengthsBefore.set(shelf, shelf.history.length);
      if (change.after) shelf.rows.set(change.key, change.after);
      else shelf.rows.delete(change.key);
      shelf.history.push(change);
    }
    this.#revision = revision;
    for (const [shelf, lengthBefore] of lengthsBefore) {
      const news = shelf.history.slice(lengthBefore);
      if (shelf.history.length > shelf.historyKept * 1.5) {
        shelf.forgotten = shelf.history.splice(0, shelf.history.length - shelf.historyKept).at(-1)?.revision ?? 0;
      }
      for (const watcher of shelf.watchers) watcher(news);
    }
  }

  #shelf(kind: string): Shelf {
    let shelf = this.#shelves.get(kind);
    if (!shelf) {
      shelf = {
        rows: new Map(),
        history: [],
        historyKept: historyKeptOf(kind),
        forgotten: this.#openedAt,
        watchers: new Set(),
      };
      this.#shelves.set(kind, shelf);
    }
    return shelf;
  }
}
