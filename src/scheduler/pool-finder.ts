import { AWAY_FROM_VOLUMES, type Constraints, NOT_NAMED, NOT_SELECTED, type Pool } from "./constraints.ts";

const NONE: ReadonlySet<Pool> = new Set();

function termsOf({ host, labels }: Pool): string[] {
  return [`@${host}`, ...Object.entries(labels).map(([label, value]) => `${label}=${value}`)];
}

/** Narrows the pools by name, label or host, so that many different selectors do not each cost a look at every pool. */
export class PoolFinder {
  readonly #all = new Set<Pool>();
  readonly #byName = new Map<string, Pool>();
  readonly #byTerm = new Map<string, Set<Pool>>();

  get size(): number {
    return this.#all.size;
  }

  get(name: string): Pool | undefined {
    return this.#byName.get(name);
  }

  add(pool: Pool): void {
    this.delete(pool.name);
    this.#all.add(pool);
    this.#byName.set(pool.name, pool);
    for (const term of termsOf(pool)) this.#byTerm.set(term, (this.#byTerm.get(term) ?? new Set<Pool>()).add(pool));
  }

  delete(name: string): void {
    const pool = this.#byName.get(name);
    if (!pool) return;
    this.#all.delete(pool);
    this.#byName.delete(name);
    for (const term of termsOf(pool)) {
      const pools = this.#byTerm.get(term);
      if (pools?.delete(pool) && pools.size === 0) this.#byTerm.delete(term);
    }
  }

  /** At least the pools that match, and the objection to all the others. */
  narrow({ pool, selector, volumes }: Constraints): { candidates: ReadonlySet<Pool>; others: string } {
    const only = (name: string): ReadonlySet<Pool> => {
      const named = this.#byName.get(name);
      return named ? new Set([named]) : NONE;
    };
    if (pool !== undefined) return { candidates: only(pool), others: NOT_NAMED };
    const [site] = volumes;
    if (site) {
      const candidates = site.pool === undefined ? (this.#byTerm.get(`@${site.host}`) ?? NONE) : only(site.pool);
      return { candidates, others: AWAY_FROM_VOLUMES };
    }
    let candidates: ReadonlySet<Pool> = this.#all;
    for (const [label, value] of Object.entries(selector)) {
      const labelled = this.#byTerm.get(`${label}=${value}`) ?? NONE;
      if (labelled.size < candidates.size) candidates = labelled;
    }
    return { candidates, others: NOT_SELECTED };
  }
}
