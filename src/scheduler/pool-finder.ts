import { AWAY_FROM_VOLUMES, type Constraints, NOT_NAMED, NOT_SELECTED, type Pool } from "./constraints.ts";

const NONE: ReadonlySet<Pool> = new Set();

export function termsOf({ name, host, labels, taints }: Pool): string[] {
  const terms = [`#${name}`, `@${host}`];
  for (const label in labels) terms.push(`${label}=${labels[label]}`);
  for (const { key } of taints) terms.push(`!${key}`);
  return terms;
}

/** One of the terms of every pool that these constraints allow, if they name a pool or select some. */
export function termFor({ pool, selector }: Constraints): string | undefined {
  return pool === undefined ? Object.entries(selector)[0]?.join("=") : `#${pool}`;
}

/** Narrows the pools by name, label or host, so that many different selectors do not each cost a look at every pool. */
export class PoolFinder {
  readonly #all = new Set<Pool>();
  readonly #byName = new Map<string, Pool>();
  readonly #byTerm = new Map<string, Set<Pool>>();

  get all(): Iterable<Pool> {
    return this.#all;
  }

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
    for (const term of termsOf(pool)) if (!this.#byTerm.get(term)?.add(pool)) this.#byTerm.set(term, new Set([pool]));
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
    if (pool !== undefined) return { candidates: this.#having(`#${pool}`), others: NOT_NAMED };
    const [site] = volumes;
    if (site) {
      const candidates = this.#having(site.pool === undefined ? `@${site.host}` : `#${site.pool}`);
      return { candidates, others: AWAY_FROM_VOLUMES };
    }
    let candidates: ReadonlySet<Pool> = this.#all;
    for (const [label, value] of Object.entries(selector)) {
      const labelled = this.#having(`${label}=${value}`);
      if (labelled.size < candidates.size) candidates = labelled;
    }
    return { candidates, others: NOT_SELECTED };
  }

  isAnyTainted(key: string): boolean {
    return this.#having(`!${key}`).size > 0;
  }

  #having(term: string): ReadonlySet<Pool> {
    return this.#byTerm.get(term) ?? NONE;
  }
}
