// Finds pools for machines that are placed already, by the same rules as for new ones. It writes nothing.

import { type Constraints, type Offer, objection, type Pool } from "../../scheduler/constraints.ts";
import type { Fleet } from "../../scheduler/fleet.ts";
import { type Decision, placeBatch } from "../../scheduler/place-batch.ts";
import { roomFor } from "../../scheduler/room.ts";
import type { View } from "../../store/view.ts";
import { hostTerm, poolsByHost, volumeBytesOf } from "../capacity.ts";
import { rootImageOf } from "../machine/inputs.ts";
import { folderFor } from "../machine/storage.ts";
import { EVICTING, evictingPools } from "../moves/evicting.ts";
import { networksKeptBy } from "../networks/overlay.ts";
import { activePlacement, type Placement, type StoredMachine } from "../tables.ts";
import { constraintsOf, poolsOfGroup, spreadOf, spreadPoolOf } from "./demand.ts";
import { PoolMirror } from "./pool-mirror.ts";
import { poolWithoutReservations } from "./pools.ts";

interface Demand {
  machine: StoredMachine;
  constraints: Constraints;
}

/** Kept while some pool is being emptied, so that each try costs only what has changed. The scheduler's watches tell it. */
export const relocationMirrors = new WeakMap<View, PoolMirror>();

function mirrorOf(view: View): PoolMirror {
  const mirror = relocationMirrors.get(view) ?? new PoolMirror(view, (name) => poolWithoutReservations(view, name));
  if (view.count(evictingPools, EVICTING) > 0) relocationMirrors.set(view, mirror);
  return mirror;
}

type Source = Pick<Pool, "name" | "host" | "driver">;

export class Relocation {
  /** Every pool but the source. */
  readonly fleet: Fleet;
  readonly #view: View;
  readonly #source: Source;
  readonly #mirror: PoolMirror;
  /** By spread group, where each leaver counts for it: nowhere, until it has been given a pool. */
  readonly #leavers = new Map<string, Map<StoredMachine, string | undefined>>();

  /** Whatever this changes in the mirror it also notes there, so that the next one starts from the store again. */
  constructor(view: View, source: Source, leavers: readonly StoredMachine[]) {
    this.#view = view;
    this.#source = source;
    this.#mirror = mirrorOf(view);
    this.fleet = this.#mirror.fleet;
    this.#mirror.note(source.name);
    this.#mirror.refresh();
    const isHostCapped = this.fleet.get(source.name)?.budgets[1] !== undefined;
    for (const name of isHostCapped ? view.keys(poolsByHost, hostTerm(source)) : []) {
      this.fleet.set(this.#asSeenFromSource(this.fleet.get(name) as Pool));
      this.#mirror.note(name);
    }
    this.fleet.delete(source.name);
    this.#mirror.note(source.name);
    for (const machine of leavers) this.#note(machine, undefined);
  }

  /** Each machine takes its room from those that follow. */
  place(machines: readonly StoredMachine[], offer: Offer): Array<Decision<Demand>> {
    const demands = machines.map((machine) => {
      const { size, holds: needs = size } = activePlacement(machine) as Placement;
      const { wanted } = machine.internal ?? {};
      const folders = wanted?.order === "keep" ? wanted.config.disks.flatMap((disk) => folderFor(disk) ?? []) : [];
      const rootImage = rootImageOf(this.#view, machine);
      const request = { needs, volumes: [], volumeBytes: volumeBytesOf(machine), folders, rootImage };
      return {
        machine,
        constraints: { ...constraintsOf(this.#view, machine, request), ...networksKeptBy(this.#view, machine), offer },
      };
    });
    const decisions = [...placeBatch(demands, this.fleet, (group) => this.#poolsOfGroup(group))];
    for (const { demand, pool } of decisions) {
      this.#note(demand.machine, pool?.name);
      if (pool) this.#mirror.note(pool.name);
    }
    return decisions;
  }

  /** Asks the store, so that a stale mirror can cost time but never break a limit. */
  stillFits(constraints: Constraints, name: string): boolean {
    const pool = poolWithoutReservations(this.#view, name);
    if (!pool || objection(constraints, pool) !== undefined) return false;
    return roomFor(constraints.needs, this.#asSeenFromSource(pool).budgets).count > 0;
  }

  /** The machines count against their own host already. */
  #asSeenFromSource(pool: Pool): Pool {
    return pool.host === this.#source.host ? { ...pool, budgets: [pool.budgets[0]] } : pool;
  }

  *#poolsOfGroup(group: string): Iterable<[pool: string, machines: number]> {
    yield* poolsOfGroup(this.#view, group);
    for (const [machine, destination] of this.#leavers.get(group) ?? []) {
      yield [spreadPoolOf(machine) as string, -1];
      if (destination) yield [destination, 1];
    }
  }

  #note(machine: StoredMachine, destination: string | undefined): void {
    const group = spreadPoolOf(machine) && spreadOf(machine)?.group;
    if (group) this.#leavers.set(group, (this.#leavers.get(group) ?? new Map()).set(machine, destination));
  }
}
