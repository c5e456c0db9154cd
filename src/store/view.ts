// What writers and controllers see of the state, and how they ask for an index.
import type { Kind, ResourceOf } from "../resources/kind.ts";
import type { Row, Table } from "../resources/records.ts";

/** A kind can stand for its own table. */
export type RowOf<T extends Table> = T extends Kind ? ResourceOf<T> : T extends Table<infer R> ? R : Row;

/** Finds rows by term. An index is built when it is first used, and kept up from then on. */
export interface Index<R extends Row = Row> {
  kind: string;
  terms(row: R): readonly string[];
  /** What the terms are made from. While it stays the very same value, they are not worked out again. */
  basis?(row: R): unknown;
}

export function defineIndex<T extends Table>(
  table: T,
  terms: (row: RowOf<T>) => readonly string[],
  basis?: (row: RowOf<T>) => unknown,
): Index<RowOf<T>> {
  return { kind: table.kind, terms, basis };
}

/** Whole numbers by name, so that sums stay exact however often they are added to and taken from. */
export type Amounts = Readonly<Record<string, number>>;

/** Sums amounts by term, in step with every write. */
export interface Tally<R extends Row = Row> {
  kind: string;
  entries(row: R): ReadonlyArray<readonly [term: string, amounts: Amounts]>;
  basis?(row: R): unknown;
}

export function defineTally<T extends Table>(
  table: T,
  entries: Tally<RowOf<T>>["entries"],
  basis?: (row: RowOf<T>) => unknown,
): Tally<RowOf<T>> {
  return { kind: table.kind, entries, basis };
}

export interface Rows {
  get<T extends Table>(table: T, key: string): RowOf<T> | undefined;
  /** Oldest first. For start-up and lists; a controller follows an index instead. */
  all<T extends Table>(table: T): Iterable<RowOf<T>>;
}

export interface View extends Rows {
  size(table: Table): number;
  /** Each term that some row has, once. A fork also gives those that only its base has. */
  terms(index: Index): Iterable<string>;
  /** The keys of the rows that have the term. */
  keys(index: Index, term: string): Iterable<string>;
  /** Those rows, as they stand now: it is safe to write while going through them. */
  find<R extends Row>(index: Index<R>, term: string): R[];
  count(index: Index, term: string): number;
  sum(tally: Tally, term: string): Amounts;
}

/** A view that takes writes, and shows them at once. They all stand, or none does. */
export interface Draft extends View {
  /** The version of the last write. */
  readonly revision: number;
  /** Stores the row under a new resourceVersion and returns it. A write that changes nothing is not a write. */
  put<R extends Row>(row: R): R;
  /** Stores a row under a new resourceVersion, whether or not it differs. */
  rewrite(row: Row): void;
  delete(row: Row): void;
}

/** One write. `before` is absent for a creation, `after` for a removal. */
export interface Change<R extends Row = Row> {
  revision: number;
  kind: string;
  key: string;
  before?: R;
  after?: R;
}
