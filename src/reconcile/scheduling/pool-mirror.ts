// A fleet that follows the store's pools, by reading again those that it is told of.
import { MachinePool } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import type { Pool } from "../../scheduler/constraints.ts";
import { Fleet } from "../../scheduler/fleet.ts";
import type { Budget } from "../../scheduler/room.ts";
import type { View } from "../../store/view.ts";
import { poolsSharingWith } from "../capacity.ts";

export class PoolMirror {
  readonly fleet = new Fleet();
  readonly #view: View;
  readonly #read: (name: string) => Pool | undefined;
  readonly #stale = new Set<string>();

  constructor(view: View, read: (name: string) => Pool | undefined) {
    this.#view = view;
    this.#read = read;
    for (const { metadata } of view.all(MachinePool)) this.#stale.add(metadata.name);
  }

  note(name: string): void {
    this.#stale.add(name);
  }

  /** Returns the names of the pools that have changed. */
  refresh(): string[] {
    const changed: string[] = [];
    for (const name of this.#stale) this.#refreshPool(name, changed);
    this.#stale.clear();
    return changed;
  }

  #refreshPool(name: string, changed: string[]): void {
    const present = this.#read(name);
    if (sameJson(present, this.fleet.get(name))) return;
    if (!present) {
      changed.push(name);
      this.fleet.delete(name);
      return;
    }
    const hostUse = present.budgets[1]?.used;
    for (const sibling of poolsSharingWith(this.#view, { ...present, pool: name })) {
      const pool = sibling === name ? present : (this.#read(sibling) as Pool);
      if (hostUse) (pool.budgets[1] as Budget).used = hostUse;
      this.fleet.set(pool);
      changed.push(sibling);
      this.#stale.delete(sibling);
    }
  }
}
