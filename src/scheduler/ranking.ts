// The pools that one set of constraints allows, roomiest first. No clock, no randomness: ties are broken by name.
import { Heap } from "heap-js";
import { type Constraints, domainOf, objection, type Pool } from "./constraints.ts";
import type { PoolFinder } from "./pool-finder.ts";
import { roomFor } from "./room.ts";

export interface Rank {
  pool: Pool;
  room: number;
  machines: number;
}

/** Among pools with any room, priority comes first. Those without limits all have endless room, so the emptier one leads. */
export function roomiestFirst(one: Rank, other: Rank): number {
  const byPriority = (other.pool.priority ?? 0) - (one.pool.priority ?? 0);
  if (byPriority !== 0 && one.room > 0 && other.room > 0) return byPriority;
  if (one.room !== other.room) return one.room > other.room ? -1 : 1;
  return one.machines - other.machines || (one.pool.name < other.pool.name ? -1 : 1);
}

export class Ranking {
  readonly #constraints: Constraints;
  readonly #pools: PoolFinder;
  /** By the value of the label that the machines are spread over. Without a spread rule there is one domain. */
  readonly #domains = new Map<string | undefined, Heap<Rank>>();

  constructor(constraints: Constraints, pools: PoolFinder) {
    this.#constraints = constraints;
    this.#pools = pools;
  }

  domains(): Iterable<string | undefined> {
    return this.#domains.keys();
  }

  consider(pool: Pool): void {
    if (objection(this.#constraints, pool) !== undefined) return;
    const domain = domainOf(pool, this.#constraints.spread);
    const heap = this.#domains.get(domain) ?? new Heap(roomiestFirst);
    this.#domains.set(domain, heap);
    heap.add(this.#rank(pool));
  }

  /**
   * The roomiest pool of the domain, even if it is full. A pool whose room grows is replaced and considered anew,
   * so a rank can only be too good, and the top is right once it is up to date.
   */
  best(domain: string | undefined): Rank | undefined {
    const heap = this.#domains.get(domain) as Heap<Rank>;
    for (let top = heap.peek(); top; top = heap.peek()) {
      if (this.#pools.get(top.pool.name) !== top.pool) {
        heap.pop();
        continue;
      }
      const present = this.#rank(top.pool);
      if (present.room === top.room && present.machines === top.machines) return top;
      heap.replace(present);
    }
    return undefined;
  }

  hasRoom(): boolean {
    for (const domain of this.domains()) if (this.best(domain)?.room) return true;
    return false;
  }

  #rank(pool: Pool): Rank {
    const { needs, offer } = this.#constraints;
    const room = offer?.includes(pool) === false ? 0 : roomFor(needs, pool.budgets).count;
    return { pool, room, machines: pool.budgets[0].used.machines ?? 0 };
  }
}
