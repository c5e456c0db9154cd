// The pools as the scheduler knows them. Rankings outlive a batch, so one more machine costs only what has changed.
import { rememberFor } from "../runtime/memo.ts";
import { type Constraints, objection, type Pool } from "./constraints.ts";
import { PoolFinder } from "./pool-finder.ts";
import { Ranking } from "./ranking.ts";
import { roomFor } from "./room.ts";

/** Bounds the memory of the rankings, which are all dropped once they may have this many entries. */
const MOST_RANKS = 500_000;

/** Groups that are spread over the same label see the pools alike. */
const signatureBesideTolerations = rememberFor((constraints: Constraints) =>
  JSON.stringify({ ...constraints, tolerations: undefined, spread: { ...constraints.spread, group: undefined } }),
);

export class Fleet {
  /** How many pools have been looked at, for callers that limit their work. */
  effort = 0;
  readonly #pools = new PoolFinder();
  readonly #rankings = new Map<string, { ranking: Ranking; seen: number }>();
  /** The pools that were set while there were rankings. Each ranking catches up when it is next used. */
  #news: Pool[] = [];
  #ranks = 0;

  some(holds: (pool: Pool) => unknown): boolean {
    for (const pool of this.#pools.all) if (holds(pool)) return true;
    return false;
  }

  get(name: string): Pool | undefined {
    return this.#pools.get(name);
  }

  /** Between calls of this, the pool's room may shrink but never grow. */
  set(pool: Pool): void {
    this.#pools.add(pool);
    if (this.#rankings.size > 0 && this.#news.push(pool) > this.#pools.size) this.#dropRankings();
  }

  delete(name: string): void {
    this.#pools.delete(name);
  }

  /** The same for constraints that rank the present pools alike. */
  signatureOf(constraints: Constraints): string {
    const tolerations = this.#tolerationsThatMatter(constraints);
    return signatureBesideTolerations(constraints) + (tolerations.length > 0 ? JSON.stringify(tolerations) : "");
  }

  rankingFor(constraints: Constraints): Ranking {
    if (this.#ranks > MOST_RANKS) this.#dropRankings();
    const signature = this.signatureOf(constraints);
    const known = this.#rankings.get(signature);
    const { candidates } = this.#pools.narrow(constraints);
    const news = known && this.#news.length - known.seen < candidates.size && this.#news.slice(known.seen);
    const ranking = news
      ? known.ranking
      : new Ranking({ ...constraints, tolerations: this.#tolerationsThatMatter(constraints) }, this.#pools);
    for (const pool of news || candidates) ranking.consider(pool);
    const considered = news ? news.length : candidates.size;
    this.#ranks += considered + (known ? 0 : 1);
    this.effort += considered + 1;
    this.#rankings.set(signature, { ranking, seen: this.#news.length });
    return ranking;
  }

  /** At least the pools that allow such a machine. */
  candidatesFor(constraints: Constraints): Iterable<Pool> {
    return this.#pools.narrow(constraints).candidates;
  }

  /** Why no pool takes such a machine. `otherwise` may know a better cause than lack of room. */
  explain(constraints: Constraints, otherwise?: (pool: Pool) => string | undefined): string {
    const total = this.#pools.size;
    if (total === 0) return "there are no pools";
    const { candidates, others } = this.#pools.narrow(constraints);
    this.effort += candidates.size;
    const counts = new Map([[others, total - candidates.size]]);
    for (const pool of candidates) {
      const cause = objection(constraints, pool) ?? otherwise?.(pool) ?? shortage(constraints, pool);
      counts.set(cause, (counts.get(cause) ?? 0) + 1);
    }
    const causes = [...counts]
      .filter(([, count]) => count > 0)
      .sort(([cause, count], [otherCause, otherCount]) => otherCount - count || (cause < otherCause ? -1 : 1));
    return `0 of ${total} pools fit: ${causes.map(([cause, count]) => `${count} ${cause}`).join(", ")}`;
  }

  #tolerationsThatMatter({ tolerations }: Constraints): Constraints["tolerations"] {
    return tolerations.filter(({ key }) => key === "" || this.#pools.isAnyTainted(key));
  }

  #dropRankings(): void {
    this.#rankings.clear();
    this.#news = [];
    this.#ranks = 0;
  }
}

function shortage({ needs, spread, offer }: Constraints, pool: Pool): string {
  if (offer?.includes(pool) === false) return "unable to run it";
  const { count, tightest } = roomFor(needs, pool.budgets);
  if (count > 0) return `against the spread over ${spread?.label}`;
  return tightest === "machines" ? "at the limit of machines" : `out of ${tightest}`;
}
