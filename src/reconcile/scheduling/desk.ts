// What the scheduler remembers between runs, so that its work follows the change. All of it can be rebuilt from the
// store, and each placement is checked against the store, so a stale desk can cost time but never break a limit.
import { MachinePool } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import { Batch } from "../../scheduler/batch.ts";
import type { Pool } from "../../scheduler/constraints.ts";
import { Fleet } from "../../scheduler/fleet.ts";
import { type Budget, take } from "../../scheduler/room.ts";
import type { View } from "../../store/view.ts";
import { hostTerm, poolsSharingWith } from "../capacity.ts";
import { Machines, type StoredMachine } from "../tables.ts";
import { ANY_LINE, lineOf, poolsOfGroup, requestOf, waiting } from "./demand.ts";
import { poolWithoutReservations } from "./pools.ts";
import { reservedOn, reservedPools } from "./reservations.ts";

export class Desk {
  readonly fleet = new Fleet();
  /** The lines of machines that have not been looked at, and of those that have been refused. Some may be empty. */
  readonly fresh = new Set<string>();
  readonly refused = new Set<string>();
  /** Refused lines to try on every pool, and those whose reason may be out of date. */
  readonly toRetry = new Set<string>();
  readonly toExplain = new Set<string>();
  /** The pools that have changed since the refused lines last had their turn. */
  readonly opened = new Set<string>();
  readonly #view: View;
  readonly #stale = new Set<string>();
  #reshaped = false;
  #batch: Batch | undefined;
  #everyLine = { retry: true, explain: true };

  constructor(view: View) {
    this.#view = view;
    for (const { metadata } of view.all(MachinePool)) this.#stale.add(metadata.name);
    for (const key of view.keys(waiting, ANY_LINE)) this.noteWaiting(view.get(Machines, key) as StoredMachine);
    for (const name of this.#stale) this.#refreshPool(name);
    this.#stale.clear();
    this.opened.clear();
  }

  get batch(): Batch {
    this.#batch ??= new Batch(this.fleet, (group) => poolsOfGroup(this.#view, group));
    return this.#batch;
  }

  noteWaiting(machine: StoredMachine): void {
    const line = lineOf(machine);
    if (line) (requestOf(machine)?.refused ? this.refused : this.fresh).add(line);
  }

  notePool(name: string): void {
    this.#stale.add(name);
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
    for (const name of this.#stale) this.#refreshPool(name);
    this.#stale.clear();
    const { retry, explain } = this.#everyLine;
    this.#everyLine = { retry: false, explain: false };
    for (const line of retry ? this.refused : []) this.toRetry.add(line);
    for (const name of retry ? reservedPools(this.#view) : []) this.opened.add(name);
    for (const line of explain ? this.refused : []) this.toExplain.add(line);
  }

  #refreshPool(name: string): void {
    const present = this.read(name);
    if (sameJson(present, this.fleet.get(name))) return;
    this.#reshaped = true;
    if (!present) {
      this.opened.add(name);
      this.fleet.delete(name);
      return;
    }
    const hostUse = present.budgets[1]?.used;
    for (const sibling of poolsSharingWith(this.#view, { ...present, pool: name })) {
      const pool = sibling === name ? present : (this.read(sibling) as Pool);
      if (hostUse) (pool.budgets[1] as Budget).used = hostUse;
      this.fleet.set(pool);
      this.opened.add(sibling);
      this.#stale.delete(sibling);
    }
  }
}
