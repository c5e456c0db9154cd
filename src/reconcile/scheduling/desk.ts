// What the scheduler remembers between runs, so that its work follows the change. All of it can be rebuilt from the
// store, and each placement is checked against the store, so a stale desk can cost time but never break a limit.
import { Batch } from "../../scheduler/batch.ts";
import type { Constraints, Pool } from "../../scheduler/constraints.ts";
import type { Fleet } from "../../scheduler/fleet.ts";
import { take } from "../../scheduler/room.ts";
import type { Change, View } from "../../store/view.ts";
import { hostTerm } from "../capacity.ts";
import { Machines, type StoredMachine } from "../tables.ts";
import { ANY_LINE, constraintsOf, lineOf, poolsOfGroup, requestOf, waiting } from "./demand.ts";
import { PoolMirror } from "./pool-mirror.ts";
import { poolWithoutReservations } from "./pools.ts";
import { reservedBy, reservedOn, reservedPools } from "./reservations.ts";
import { WaitingLines } from "./waiting-lines.ts";

export function largestFirst({ needs: one }: Constraints, { needs: other }: Constraints): number {
  const resources = Object.keys(other).length - Object.keys(one).length;
  return resources || (other.memory ?? 0) - (one.memory ?? 0) || (other.cpu ?? 0) - (one.cpu ?? 0);
}

export class Desk {
  readonly fleet: Fleet;
  /** The lines of machines that have been refused. Some may be empty. */
  readonly refused = new WaitingLines();
  /** Refused lines to try on every pool, and those whose reason may be out of date. */
  readonly toRetry = new Set<string>();
  readonly toExplain = new Set<string>();
  /** The pools that have changed since the refused lines last had their turn. */
  readonly opened = new Set<string>();
  readonly #view: View;
  /** Those of machines that have not been looked at, and whether the largest stand first. */
  #fresh = new Set<string>();
  #isFreshSorted = true;
  /** By line. What can change them also makes every reason out of date, and then they are forgotten. */
  readonly #constraints = new Map<string, Constraints>();
  readonly #pools: PoolMirror;
  /** The machines that the last run placed, until it has heard of that. */
  readonly #placed = new Set<StoredMachine>();
  #reshaped = false;
  #batch: Batch | undefined;
  #everyLine = { retry: true, explain: true };

  constructor(view: View) {
    this.#view = view;
    this.#pools = new PoolMirror(view, (name) => this.read(name));
    this.fleet = this.#pools.fleet;
    for (const line of view.terms(waiting)) {
      const [first] = view.keys(waiting, line);
      if (line !== ANY_LINE && first !== undefined) this.noteWaiting(view.get(Machines, first) as StoredMachine);
    }
    this.#pools.refresh();
  }

  get batch(): Batch {
    this.#batch ??= new Batch(this.fleet, (group) => poolsOfGroup(this.#view, group));
    return this.#batch;
  }

  noteWaiting(machine: StoredMachine): void {
    const line = lineOf(machine);
    if (!line) return;
    if (requestOf(machine)?.refused) {
      if (!this.refused.has(line)) this.refused.add(line, constraintsOf(this.#view, machine));
    } else if (!this.#fresh.has(line)) {
      this.#fresh.add(line);
      this.#isFreshSorted = false;
    }
  }

  /** The lines of machines that have not been looked at, largest first. Some may be empty. */
  get fresh(): ReadonlySet<string> {
    if (!this.#isFreshSorted && this.#fresh.size > 1) {
      const lines = [...this.#fresh].flatMap((line) => {
        const constraints = this.constraintsOf(line);
        return constraints ? { line, constraints } : [];
      });
      lines.sort((one, other) => largestFirst(one.constraints, other.constraints));
      this.#fresh = new Set(lines.map(({ line }) => line));
    }
    this.#isFreshSorted = true;
    return this.#fresh;
  }

  /** Undefined only if the line is empty. */
  constraintsOf(line: string): Constraints | undefined {
    const known = this.#constraints.get(line);
    if (known) return known;
    const [key] = this.#view.keys(waiting, line);
    if (key === undefined) return undefined;
    const constraints = constraintsOf(this.#view, this.#view.get(Machines, key) as StoredMachine);
    this.#constraints.set(line, constraints);
    return constraints;
  }

  forget(line: string): void {
    for (const lines of [this.#fresh, this.refused, this.toRetry, this.toExplain, this.#constraints])
      lines.delete(line);
  }

  notePool(name: string): void {
    this.#pools.note(name);
  }

  /**
   * The batch has taken the machine's room from its copy of the pool, which therefore need not be read again. It has not
   * counted the volumes as the store will, nor given back the room that was kept.
   */
  notePlaced(machine: StoredMachine): void {
    if (!requestOf(machine)?.volumeBytes && reservedBy(machine).length === 0) this.#placed.add(machine);
  }

  hasCounted({ before }: Change<StoredMachine>): boolean {
    return before !== undefined && this.#placed.delete(before);
  }

  noteRegrouping(): void {
    this.#reshaped = true;
  }

  /** Whether any pool or spread group has changed since this was last asked. */
  takeReshaped(): boolean {
    const reshaped = this.#reshaped;
    this.#reshaped = false;
    return reshaped;
  }

  noteEveryLine(what: "retry" | "explain"): void {
    this.#everyLine[what] = true;
  }

  /** The pool as the store has it now, with the room that is kept for waiting machines counted as used. */
  read(name: string): Pool | undefined {
    const pool = poolWithoutReservations(this.#view, name);
    if (!pool) return undefined;
    const [own, ...shared] = pool.budgets;
    take(reservedOn(this.#view, name), [own]);
    if (shared.length > 0) take(reservedOn(this.#view, hostTerm(pool)), shared);
    return pool;
  }

  /** Catches up with all that has been noted, and starts a new batch. */
  refresh(): void {
    this.#batch = undefined;
    this.#placed.clear();
    for (const name of this.#pools.refresh()) {
      this.opened.add(name);
      this.#reshaped = true;
    }
    const { retry, explain } = this.#everyLine;
    this.#everyLine = { retry: false, explain: false };
    for (const line of retry ? this.refused.all() : []) this.toRetry.add(line);
    for (const name of retry ? reservedPools(this.#view) : []) this.opened.add(name);
    for (const line of explain ? this.refused.all() : []) this.toExplain.add(line);
    if (explain) this.#constraints.clear();
  }
}
