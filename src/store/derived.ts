// The contents of indexes and tallies, kept in step with the rows.
import type { Row } from "../resources/records.ts";
import type { Amounts, Index, Tally } from "./view.ts";

export interface Derived {
  update(key: string, before: Row | undefined, after: Row | undefined): void;
}

function sameBasis(source: Index | Tally, before: Row | undefined, after: Row | undefined): boolean {
  return (
    before !== undefined &&
    after !== undefined &&
    source.basis !== undefined &&
    source.basis(before) === source.basis(after)
  );
}

const NONE: readonly string[] = [];

export class IndexContents implements Derived {
  readonly #index: Index;
  /** Most terms have one key, and a Set for each would take several times the memory. */
  readonly #keys = new Map<string, string | Set<string>>();

  constructor(index: Index) {
    this.#index = index;
  }

  terms(): Iterable<string> {
    return this.#keys.keys();
  }

  keys(term: string): Iterable<string> {
    const keys = this.#keys.get(term) ?? NONE;
    return typeof keys === "string" ? [keys] : keys;
  }

  count(term: string): number {
    const keys = this.#keys.get(term);
    return typeof keys === "string" ? 1 : (keys?.size ?? 0);
  }

  update(key: string, before: Row | undefined, after: Row | undefined): void {
    if (sameBasis(this.#index, before, after)) return;
    const oldTerms = before ? this.#index.terms(before) : NONE;
    const newTerms = after ? this.#index.terms(after) : NONE;
    if (oldTerms === newTerms) return;
    const kept = newTerms.length > 16 ? new Set(newTerms) : undefined;
    for (const term of oldTerms) if (!(kept ? kept.has(term) : newTerms.includes(term))) this.#remove(term, key);
    for (const term of newTerms) if (kept || !oldTerms.includes(term)) this.#add(term, key);
  }

  #add(term: string, key: string): void {
    const keys = this.#keys.get(term);
    if (keys === undefined) this.#keys.set(term, key);
    else if (typeof keys !== "string") keys.add(key);
    else if (keys !== key) this.#keys.set(term, new Set([keys, key]));
  }

  #remove(term: string, key: string): void {
    const keys = this.#keys.get(term);
    if (typeof keys === "object") keys.delete(key);
    if (keys === key || (typeof keys === "object" && keys.size === 0)) this.#keys.delete(term);
  }
}

const NOTHING: Amounts = {};

/** A name may be one that every object inherits, such as `constructor`. */
function amountIn(amounts: Amounts, name: string): number {
  const amount = amounts[name];
  return typeof amount === "number" ? amount : 0;
}

/** A new object, without the names that come to zero. */
export function addAmounts(total: Amounts, amounts: Amounts, sign: number = 1): Amounts {
  const sum: Record<string, number> = {};
  for (const name in total) {
    const amount = (total[name] as number) + sign * amountIn(amounts, name);
    if (amount !== 0) sum[name] = amount;
  }
  for (const name in amounts) {
    if (amounts[name] !== 0 && !Object.hasOwn(total, name)) sum[name] = sign * (amounts[name] as number);
  }
  return sum;
}

interface Sum {
  byName: Map<string, number>;
  /** Made when it is asked for, since a sum is added to far more often than it is read. */
  shown?: Amounts;
}

export class TallyContents implements Derived {
  readonly #tally: Tally;
  readonly #sums = new Map<string, Sum>();

  constructor(tally: Tally) {
    this.#tally = tally;
  }

  sum(term: string): Amounts {
    const sum = this.#sums.get(term);
    if (!sum) return NOTHING;
    sum.shown ??= Object.fromEntries(sum.byName);
    return sum.shown;
  }

  update(_key: string, before: Row | undefined, after: Row | undefined): void {
    if (sameBasis(this.#tally, before, after)) return;
    const old = before && this.#tally.entries(before);
    const present = after && this.#tally.entries(after);
    if (old === present) return;
    if (old) this.#add(old, -1);
    if (present) this.#add(present, 1);
  }

  #add(entries: ReturnType<Tally["entries"]>, sign: number): void {
    for (const { 0: term, 1: amounts } of entries) {
      const sum: Sum = this.#sums.get(term) ?? { byName: new Map(), shown: undefined };
      if (sum.byName.size === 0) this.#sums.set(term, sum);
      sum.shown = undefined;
      for (const name in amounts) {
        const amount = (sum.byName.get(name) ?? 0) + sign * (amounts[name] as number);
        if (amount === 0) sum.byName.delete(name);
        else sum.byName.set(name, amount);
      }
      if (sum.byName.size === 0) this.#sums.delete(term);
    }
  }
}
