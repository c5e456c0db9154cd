import { type Constraints, NOT_NAMED, NOT_SELECTED, type Pool } from "./constraints.ts";

/** Narrows the pools by name or label, so that many different selectors do not each cost a look at every pool. */
export class PoolFinder {
  readonly all: readonly Pool[];
  #byName: Map<string, Pool> | undefined;
  readonly #byLabel = new Map<string, Map<string | undefined, Pool[]>>();

  constructor(pools: readonly Pool[]) {
    this.all = pools;
  }

  /** At least the pools that match, and the objection to all the others. */
  narrow({ pool, selector }: Constraints): { candidates: readonly Pool[]; others: string } {
    if (pool !== undefined) {
      this.#byName ??= new Map(this.all.map((each) => [each.name, each]));
      const named = this.#byName.get(pool);
      return { candidates: named ? [named] : [], others: NOT_NAMED };
    }
    let candidates = this.all;
    for (const [label, value] of Object.entries(selector)) {
      const labelled = this.#grouped(label).get(value) ?? [];
      if (labelled.length < candidates.length) candidates = labelled;
    }
    return { candidates, others: NOT_SELECTED };
  }

  #grouped(label: string): Map<string | undefined, Pool[]> {
    let groups = this.#byLabel.get(label);
    if (!groups) {
      groups = new Map();
      for (const pool of this.all) {
        const group = groups.get(pool.labels[label]);
        if (group) group.push(pool);
        else groups.set(pool.labels[label], [pool]);
      }
      this.#byLabel.set(label, groups);
    }
    return groups;
  }
}
