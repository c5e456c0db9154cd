// The rows of one kind with their indexes, either on their own or as an overlay on another layer.
import type { Row } from "../resources/records.ts";
import { addAmounts, type Derived, IndexContents, TallyContents } from "./derived.ts";
import type { Amounts, Index, Tally } from "./view.ts";

export class Layer {
  readonly #rows = new Map<string, Row>();
  readonly #derived = new Map<Index | Tally, Derived>();
  /** The same as a list, which is quicker to go through at each write. */
  readonly #keptUp: Derived[] = [];

  get size(): number {
    return this.#rows.size;
  }

  get(key: string): Row | undefined {
    return this.#rows.get(key);
  }

  entries(): Iterable<[string, Row]> {
    return this.#rows;
  }

  set(key: string, row: Row | undefined): void {
    const before = this.#rows.get(key);
    if (row) this.#rows.set(key, row);
    else this.#rows.delete(key);
    for (const derived of this.#keptUp) derived.update(key, before, row);
  }

  terms(index: Index): Iterable<string> {
    return this.#contents(index, IndexContents).terms();
  }

  keys(index: Index, term: string): Iterable<string> {
    return this.#contents(index, IndexContents).keys(term);
  }

  count(index: Index, term: string): number {
    return this.#contents(index, IndexContents).count(term);
  }

  sum(tally: Tally, term: string): Amounts {
    return this.#contents(tally, TallyContents).sum(term);
  }

  #contents<Source extends Index | Tally, Contents extends Derived>(
    source: Source,
    Make: new (source: Source) => Contents,
  ): Contents {
    let contents = this.#derived.get(source);
    if (!contents) {
      contents = new Make(source);
      for (const [key, row] of this.#rows) contents.update(key, undefined, row);
      this.#derived.set(source, contents);
      this.#keptUp.push(contents);
    }
    return contents as Contents;
  }
}

/** Takes writes without touching the layer below, and costs only as much as what is written. */
export class Overlay extends Layer {
  readonly #below: Layer;
  readonly #written = new Set<string>();
  /** The rows below that the writes hide, so that counts and sums can leave them out. */
  readonly #hidden = new Layer();

  constructor(below: Layer) {
    super();
    this.#below = below;
  }

  override get size(): number {
    return this.#below.size - this.#hidden.size + super.size;
  }

  override get(key: string): Row | undefined {
    return this.#written.has(key) ? super.get(key) : this.#below.get(key);
  }

  override *entries(): Iterable<[string, Row]> {
    for (const entry of this.#below.entries()) if (!this.#written.has(entry[0])) yield entry;
    yield* super.entries();
  }

  override set(key: string, row: Row | undefined): void {
    if (!this.#written.has(key)) this.#hidden.set(key, this.#below.get(key));
    this.#written.add(key);
    super.set(key, row);
  }

  override terms(index: Index): Iterable<string> {
    return new Set([...this.#below.terms(index), ...super.terms(index)]);
  }

  override *keys(index: Index, term: string): Iterable<string> {
    for (const key of this.#below.keys(index, term)) if (!this.#written.has(key)) yield key;
    yield* super.keys(index, term);
  }

  override count(index: Index, term: string): number {
    return this.#below.count(index, term) - this.#hidden.count(index, term) + super.count(index, term);
  }

  override sum(tally: Tally, term: string): Amounts {
    return addAmounts(
      addAmounts(this.#below.sum(tally, term), this.#hidden.sum(tally, term), -1),
      super.sum(tally, term),
    );
  }
}
