// A set of lines of waiting machines, which finds those that some pools may suit without a look at all the others.
import type { Constraints, Pool } from "../../scheduler/constraints.ts";
import { termFor, termsOf } from "../../scheduler/pool-finder.ts";

const UNBOUND = "";
const DEPENDENT = " ";

/** Such a machine may be let onto one pool by a change to another: a domain that fills or goes, or its volume's pool. */
export function dependsOnOtherPools({ spread, volumes }: Constraints): boolean {
  return spread?.hard === true || volumes.length > 0;
}

export class WaitingLines {
  /** Where each line is filed. That follows from what its machines declare, so it never changes. */
  readonly #shelfOf = new Map<string, string>();
  readonly #shelves = new Map<string, Set<string>>();

  all(): Iterable<string> {
    return this.#shelfOf.keys();
  }

  has(line: string): boolean {
    return this.#shelfOf.has(line);
  }

  add(line: string, constraints: Constraints): void {
    const shelf = dependsOnOtherPools(constraints) ? DEPENDENT : (termFor(constraints) ?? UNBOUND);
    this.#shelfOf.set(line, shelf);
    this.#shelves.set(shelf, (this.#shelves.get(shelf) ?? new Set<string>()).add(line));
  }

  delete(line: string): void {
    const shelf = this.#shelfOf.get(line) ?? UNBOUND;
    const lines = this.#shelves.get(shelf);
    if (lines?.delete(line) && lines.size === 0) this.#shelves.delete(shelf);
    this.#shelfOf.delete(line);
  }

  dependent(): Iterable<string> {
    return this.#shelves.get(DEPENDENT) ?? [];
  }

  /** At least the lines that one of these pools would allow. */
  *suitedBy(pools: readonly Pool[]): Iterable<string> {
    if (pools.length === 0) return;
    for (const shelf of new Set([UNBOUND, DEPENDENT, ...pools.flatMap(termsOf)])) yield* this.#shelves.get(shelf) ?? [];
  }
}
