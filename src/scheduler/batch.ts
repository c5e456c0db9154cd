// Chooses pools for machines: the least crowded domain of a spread rule first, then the most room.
import { Heap } from "heap-js";
import { type Constraints, domainOf, type Pool, type Spread } from "./constraints.ts";
import type { Fleet } from "./fleet.ts";
import { type Rank, type Ranking, roomiestFirst } from "./ranking.ts";
import { take } from "./room.ts";

/** How many machines of a group each domain has. */
type Crowds = Map<string | undefined, number>;

/** How many machines of a spread group each pool has. A pool may come up more than once, and the numbers add up. */
export type PoolsOfGroup = (group: string) => Iterable<readonly [pool: string, machines: number]>;

interface Offer {
  domain: string | undefined;
  crowd: number;
  rank: Rank;
}

interface Offers {
  ranking: Ranking;
  heap: Heap<Offer>;
}

function bestFirst(one: Offer, other: Offer): number {
  return one.crowd === other.crowd ? roomiestFirst(one.rank, other.rank) : one.crowd < other.crowd ? -1 : 1;
}

/** Good only while no pool of the fleet is set or deleted. Like machines should pass the very same constraints. */
export class Batch {
  readonly #fleet: Fleet;
  readonly #poolsOfGroup: PoolsOfGroup;
  readonly #crowds = new Map<string, Crowds>();
  readonly #offers = new Map<Constraints, Offers>();
  /** Many spread groups may share a ranking, and need not each find out that it has no room. */
  readonly #full = new Set<Ranking>();

  constructor(fleet: Fleet, poolsOfGroup: PoolsOfGroup) {
    this.#fleet = fleet;
    this.#poolsOfGroup = poolsOfGroup;
  }

  /** Takes the room from the pool's budgets, or returns undefined if no pool will do. */
  place(constraints: Constraints): Pool | undefined {
    const { needs, spread } = constraints;
    const { ranking, heap } = this.#offersFor(constraints);
    // Crowds only grow and room only shrinks, so here too the top is right once it is up to date.
    for (let top = heap.peek(); top; top = heap.peek()) {
      const present = this.#offer(ranking, top.domain, spread) as Offer;
      if (present.rank !== top.rank || present.crowd !== top.crowd) {
        heap.replace(present);
      } else if (top.rank.room > 0) {
        take(needs, top.rank.pool.budgets);
        if (spread) this.#crowdsOf(spread).set(top.domain, top.crowd + 1);
        return top.rank.pool;
      } else if (spread?.hard) {
        return undefined;
      } else {
        heap.pop();
      }
    }
    return undefined;
  }

  #offersFor(constraints: Constraints): Offers {
    let offers = this.#offers.get(constraints);
    if (!offers) {
      const ranking = this.#fleet.rankingFor(constraints);
      if (!this.#full.has(ranking) && !ranking.hasRoom()) this.#full.add(ranking);
      const domains = this.#full.has(ranking) ? [] : [...ranking.domains()];
      const heap = new Heap(bestFirst);
      heap.init(domains.flatMap((domain) => this.#offer(ranking, domain, constraints.spread) ?? []));
      this.#fleet.effort += heap.length;
      offers = { ranking, heap };
      this.#offers.set(constraints, offers);
    }
    return offers;
  }

  #offer(ranking: Ranking, domain: string | undefined, spread: Spread | undefined): Offer | undefined {
    const rank = ranking.best(domain);
    if (!spread) return rank && { domain, crowd: 0, rank };
    // A pool without the label is a soft rule's last resort.
    const crowd = domain === undefined ? Number.POSITIVE_INFINITY : (this.#crowdsOf(spread).get(domain) ?? 0);
    return rank && { domain, crowd, rank };
  }

  #crowdsOf(spread: Spread): Crowds {
    let crowds = this.#crowds.get(spread.group);
    if (!crowds) {
      crowds = new Map();
      for (const [name, machines] of this.#poolsOfGroup(spread.group)) {
        const pool = this.#fleet.get(name);
        const domain = pool && domainOf(pool, spread);
        crowds.set(domain, (crowds.get(domain) ?? 0) + machines);
      }
      this.#crowds.set(spread.group, crowds);
    }
    return crowds;
  }
}
