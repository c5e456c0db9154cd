// All objects in memory, with synchronous, all-or-nothing writes.
import { withVersion } from "../resources/copies.ts";
import { keyOf } from "../resources/object.ts";
import type { Row, Table } from "../resources/records.ts";
import { sameJson } from "../resources/same-json.ts";
import type { Clock } from "../runtime/clock.ts";
import { Layer, Overlay } from "./layer.ts";
import { type LongWrite, LongWriter } from "./long-write.ts";
import type { Amounts, Change, Draft, Index, RowOf, Tally, View } from "./view.ts";

export type ChangeListener = (changes: readonly Change[]) => void;

/** Something that controllers can run on: the store itself, or a fork of it for a plan. */
export interface Writable {
  readonly head: View;
  /** Runs `write` to its end with nothing else in between. If it throws, nothing was written. */
  write<T>(write: (draft: Draft) => T): T;
  /**
   * The same for a write too long to hold up the event loop, which yields wherever it may pause. Another write, or a look
   * at the head, first runs it to its end, so nothing comes in between. Those that can wait use `whenFree`.
   */
  writeLong<T>(clock: Clock, write: LongWrite<T>): Promise<T>;
  /** Runs `task` once no long write is under way and the database has kept up, which is mostly at once. */
  whenFree(task: () => void): void;
  /** Tells of every write as soon as it is on the head, before it is durable. The listener must not write. */
  onWrite(listener: ChangeListener): void;
}

export class State implements Draft, Writable {
  readonly #layers = new Map<string, Layer>();
  readonly #below: State | undefined;
  readonly #listeners: ChangeListener[] = [];
  #journal: Change[] | undefined;
  #revision: number;
  readonly #long = new LongWriter({
    writeInto: (journal, write) => this.#writeInto(journal, write),
    tell: (changes) => this.#tell(changes),
  });

  constructor(below?: State) {
    this.#below = below;
    this.#revision = below?.revision ?? 0;
  }

  get head(): View {
    this.finishLongWrite();
    return this;
  }

  get revision(): number {
    return this.#revision;
  }

  /** The version of the last write that has ended. */
  get finishedRevision(): number {
    return this.#long.revisionBefore ?? this.#revision;
  }

  /** Puts these rows in place of all that are there, telling no listener. */
  reset(rows: Iterable<Row>, revision: number): void {
    this.finishLongWrite();
    this.#layers.clear();
    for (const row of rows) this.#layer(row.kind).set(keyOf(row.metadata), row);
    this.#revision = revision;
  }

  /** Takes in changes that are durable already, telling no listener. */
  absorb(changes: readonly Change[], revision: number): void {
    for (const { kind, key, after } of changes) this.#layer(kind).set(key, after);
    this.#revision = revision;
  }

  /** Returns a function that removes every listener that is added from now on. */
  scopeListeners(): () => void {
    const { length } = this.#listeners;
    return () => void this.#listeners.splice(length);
  }

  get<T extends Table>(table: T, key: string): RowOf<T> | undefined {
    return this.#layer(table.kind).get(key) as RowOf<T> | undefined;
  }

  *all<T extends Table>(table: T): Iterable<RowOf<T>> {
    for (const [, row] of this.#layer(table.kind).entries()) yield row as RowOf<T>;
  }

  size(table: Table): number {
    return this.#layer(table.kind).size;
  }

  terms(index: Index): Iterable<string> {
    return this.#layer(index.kind).terms(index);
  }

  keys(index: Index, term: string): Iterable<string> {
    return this.#layer(index.kind).keys(index, term);
  }

  find<R extends Row>(index: Index<R>, term: string): R[] {
    const layer = this.#layer(index.kind);
    const rows: R[] = [];
    for (const key of layer.keys(index, term)) rows.push(layer.get(key) as R);
    return rows;
  }

  count(index: Index, term: string): number {
    return this.#layer(index.kind).count(index, term);
  }

  sum(tally: Tally, term: string): Amounts {
    return this.#layer(tally.kind).sum(tally, term);
  }

  put<R extends Row>(row: R): R {
    const key = keyOf(row.metadata);
    const layer = this.#layer(row.kind);
    const before = layer.get(key);
    if (before === row) return row;
    if (before && sameJson(before, withVersion(row, before.metadata.resourceVersion as string))) return before as R;
    const after = withVersion(row, String(this.#revision + 1));
    this.#record(layer, row.kind, key, before, after);
    return after;
  }

  rewrite(row: Row): void {
    const key = keyOf(row.metadata);
    const layer = this.#layer(row.kind);
    this.#record(layer, row.kind, key, layer.get(key), withVersion(row, String(this.#revision + 1)));
  }

  delete(row: Row): void {
    const key = keyOf(row.metadata);
    const layer = this.#layer(row.kind);
    const before = layer.get(key);
    if (before) this.#record(layer, row.kind, key, before, undefined);
  }

  write<T>(write: (draft: Draft) => T): T {
    this.finishLongWrite();
    const journal: Change[] = [];
    const result = this.#writeInto(journal, write);
    if (journal.length > 0) this.#tell(journal);
    return result;
  }

  writeLong<T>(clock: Clock, write: LongWrite<T>): Promise<T> {
    this.finishLongWrite();
    return this.#long.run(clock, write(this), this.#revision);
  }

  finishLongWrite(): void {
    this.#long.finish();
  }

  whenFree(task: () => void): void {
    this.#long.whenFree(task);
  }

  onWrite(listener: ChangeListener): void {
    this.#listeners.push(listener);
  }

  /** If `write` throws, all in the journal is undone. */
  #writeInto<T>(journal: Change[], write: (draft: Draft) => T): T {
    if (this.#journal) throw new Error("a write cannot start inside another");
    this.#journal = journal;
    try {
      return write(this);
    } catch (error) {
      for (const { kind, key, before } of journal.toReversed()) this.#layer(kind).set(key, before);
      this.#revision -= journal.length;
      throw error;
    } finally {
      this.#journal = undefined;
    }
  }

  #tell(changes: readonly Change[]): void {
    for (const listener of this.#listeners) listener(changes);
  }

  #record(layer: Layer, kind: string, key: string, before: Row | undefined, after: Row | undefined): void {
    if (!this.#journal) throw new Error("a draft was used after its write had ended");
    this.#journal.push({ revision: ++this.#revision, kind, key, before, after });
    layer.set(key, after);
  }

  #layer(kind: string): Layer {
    let layer = this.#layers.get(kind);
    if (!layer) {
      layer = this.#below ? new Overlay(this.#below.#layer(kind)) : new Layer();
      this.#layers.set(kind, layer);
    }
    return layer;
  }
}
