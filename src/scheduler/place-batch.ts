// Machines and pools in, placements and reasons out. No clock, no randomness: ties are broken by name.
import { Heap } from "heap-js";
import { type Constraints, objection, type Pool } from "./constraints.ts";
import { PoolFinder } from "./pool-finder.ts";
import { roomFor, take } from "./room.ts";

export type Decision<Demand> = { demand: Demand } & (
  | { pool: Pool; reason?: undefined }
  | { pool?: undefined; reason: string }
);

interface Rank {
  pool: Pool;
  room: number;
  machines: number;
}

/** Machines with the same constraints share one heap of pools. */
interface Group {
  heap: Heap<Rank>;
  refusal?: string;
}

function rank(pool: Pool, { needs }: Constraints): Rank {
  return { pool, room: roomFor(needs, pool.budgets).count, machines: pool.budgets[0].used.machines ?? 0 };
}

/** Pools without limits all have endless room, so the emptier one goes first. */
function roomiestFirst(one: Rank, other: Rank): number {
  if (one.room !== other.room) return one.room > other.room ? -1 : 1;
  return one.machines - other.machines || (one.pool.name < other.pool.name ? -1 : 1);
}

function makeGroup(constraints: Constraints, finder: PoolFinder): Group {
  const heap = new Heap(roomiestFirst);
  const eligible = finder.narrow(constraints).candidates.filter((pool) => objection(constraints, pool) === undefined);
  heap.init(eligible.map((pool) => rank(pool, constraints)));
  return { heap };
}

/** Room only shrinks in a batch, so a rank can only be too good. The top is right once it is up to date. */
function roomiest({ heap }: Group, constraints: Constraints): Pool | undefined {
  for (let top = heap.peek(); top && top.room > 0; top = heap.peek()) {
    const present = rank(top.pool, constraints);
    if (present.room === top.room && present.machines === top.machines) return top.pool;
    heap.replace(present);
  }
  return undefined;
}

function explain(constraints: Constraints, finder: PoolFinder): string {
  const total = finder.all.length;
  if (total === 0) return "there are no pools";
  const { candidates, others } = finder.narrow(constraints);
  const counts = new Map([[others, total - candidates.length]]);
  for (const pool of candidates) {
    const { tightest } = roomFor(constraints.needs, pool.budgets);
    const cause =
      objection(constraints, pool) ?? (tightest === "machines" ? "at the limit of machines" : `out of ${tightest}`);
    counts.set(cause, (counts.get(cause) ?? 0) + 1);
  }
  const causes = [...counts]
    .filter(([, count]) => count > 0)
    .sort(([cause, count], [otherCause, otherCount]) => otherCount - count || (cause < otherCause ? -1 : 1));
  return `0 of ${total} pools fit: ${causes.map(([cause, count]) => `${count} ${cause}`).join(", ")}`;
}

/** Decides each demand in turn, most free room first, and takes the room from the pools' budgets as it goes. */
export function* placeBatch<Demand extends { constraints: Constraints }>(
  demands: Iterable<Demand>,
  pools: readonly Pool[],
): Generator<Decision<Demand>> {
  const finder = new PoolFinder(pools);
  const groups = new Map<string, Group>();
  for (const demand of demands) {
    const { constraints } = demand;
    const signature = JSON.stringify(constraints);
    const group = groups.get(signature) ?? makeGroup(constraints, finder);
    groups.set(signature, group);
    const pool = roomiest(group, constraints);
    if (pool) {
      take(constraints.needs, pool.budgets);
      yield { demand, pool };
    } else {
      group.refusal ??= explain(constraints, finder);
      yield { demand, reason: group.refusal };
    }
  }
}
