// Finds pools for machines that are placed already, by the same rules as for new ones. It writes nothing.

import type { Constraints, Pool } from "../../scheduler/constraints.ts";
import { type Decision, placeBatch } from "../../scheduler/place-batch.ts";
import type { View } from "../../store/view.ts";
import { volumeBytesOf } from "../capacity.ts";
import { rootImageOf } from "../machine/inputs.ts";
import { folderFor } from "../machine/storage.ts";
import { networksKeptBy } from "../networks/overlay.ts";
import { activePlacement, type Placement, type StoredMachine } from "../tables.ts";
import { constraintsOf, peersIn, spreadPoolOf } from "./demand.ts";

interface Demand {
  machine: StoredMachine;
  constraints: Constraints;
}

const NO_ROOM: Pool["budgets"] = [{ capacity: { machines: 0 }, used: {} }];

export class Relocation {
  readonly #view: View;
  readonly #pools: readonly Pool[];
  /** Where each leaver counts for its spread group: nowhere, until it has been given a pool. */
  readonly #destinations: Map<StoredMachine, string | undefined>;

  constructor(view: View, pools: readonly Pool[], leavers: readonly StoredMachine[]) {
    this.#view = view;
    this.#pools = pools;
    this.#destinations = new Map(leavers.map((machine) => [machine, undefined]));
  }

  /** Takes the room from the candidates' budgets. A spread rule still looks at all the pools. */
  place(machines: readonly StoredMachine[], candidates: readonly Pool[]): Array<Decision<Demand>> {
    const demands = machines.map((machine) => {
      const { size, holds: needs = size } = activePlacement(machine) as Placement;
      const { wanted } = machine.internal ?? {};
      const folders = wanted?.order === "keep" ? wanted.config.disks.flatMap((disk) => folderFor(disk) ?? []) : [];
      const rootImage = rootImageOf(this.#view, machine);
      const request = { needs, volumes: [], volumeBytes: volumeBytesOf(machine), folders, rootImage };
      return {
        machine,
        constraints: { ...constraintsOf(this.#view, machine, request), ...networksKeptBy(this.#view, machine) },
      };
    });
    const onOffer = new Set(candidates);
    const pools = demands.some(({ constraints }) => constraints.spread)
      ? this.#pools.map((pool) => (onOffer.has(pool) ? pool : { ...pool, budgets: NO_ROOM }))
      : candidates;
    const decisions = [...placeBatch(demands, pools, (group) => this.#poolsOfGroup(group))];
    for (const { demand, pool } of decisions) this.#destinations.set(demand.machine, pool?.name);
    return decisions;
  }

  #poolsOfGroup(group: string): string[] {
    return peersIn(this.#view, group).flatMap(
      (peer) => (this.#destinations.has(peer) ? this.#destinations.get(peer) : spreadPoolOf(peer)) ?? [],
    );
  }
}
