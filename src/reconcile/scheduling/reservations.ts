// Keeps a large machine from being starved: room that frees up, but not enough of it, is kept until there is.
// Nothing is kept on a pool where the machine could never fit, nor on one that has none of what it lacks.
import { type Constraints, objection, type Pool } from "../../scheduler/constraints.ts";
import { type Amounts, roomFor } from "../../scheduler/room.ts";
import { type Draft, defineIndex, defineTally, type View } from "../../store/view.ts";
import { entriesAt } from "../capacity.ts";
import { Machines, type StoredMachine, withInternal } from "../tables.ts";
import { type Request, requestOf } from "./demand.ts";
import { poolWithoutReservations, wouldTakeWhenEmpty } from "./pools.ts";

/** One pool may never empty, and keeping room on all of them would stall the fleet. */
const MOST_POOLS = 3;

type Reserved = NonNullable<Request["reserved"]>;
const NOWHERE: Reserved = [];

export function reservedBy(machine: StoredMachine | undefined): Reserved {
  return requestOf(machine)?.reserved ?? NOWHERE;
}

const ANY_POOL = "";

const byPool = defineIndex(
  Machines,
  (machine) => reservedBy(machine).flatMap(({ pool }) => [ANY_POOL, pool]),
  reservedBy,
);

export function reservedPools(view: View): string[] {
  return view.find(byPool, ANY_POOL).flatMap((machine) => reservedBy(machine).map(({ pool }) => pool));
}

const reservedRoom = defineTally(
  Machines,
  (machine) => reservedBy(machine).flatMap((site) => entriesAt(site, requestOf(machine)?.needs ?? {})),
  (machine) => (reservedBy(machine).length > 0 ? requestOf(machine) : undefined),
);

/** By a pool's name, or by `hostTerm`. */
export function reservedOn(view: View, term: string): Amounts {
  return view.sum(reservedRoom, term);
}

export function reserverOf(view: View, pool: string): StoredMachine | undefined {
  return view.find(byPool, pool)[0];
}

/** How much of the machine would fit on the pool now: 1 or more is all of it, and 0 is no prospect. */
export function prospectOn(view: View, name: string, constraints: Constraints): number {
  const pool = poolWithoutReservations(view, name);
  return pool && wouldTakeWhenEmpty(pool, constraints) ? roomFor(constraints.needs, pool.budgets).exact : 0;
}

export function withReserved(machine: StoredMachine, reserved: Reserved | undefined): StoredMachine {
  return withInternal(machine, { request: { ...(requestOf(machine) as Request), reserved } });
}

/** Keeps room for the machine on the most promising of the pools that it has and these, the newest winning a tie. */
export function reserve(draft: Draft, machine: StoredMachine, constraints: Constraints, opened: Pool[]): StoredMachine {
  const offered = opened
    .filter((pool) => roomFor(constraints.needs, pool.budgets).exact > 0 && objection(constraints, pool) === undefined)
    .filter(({ name }) => !reserverOf(draft, name))
    .map(({ host, driver, name }) => ({ host, driver, pool: name }));
  if (offered.length === 0) return machine;
  const reserved = [...offered, ...reservedBy(machine)]
    .map((site) => ({ site, prospect: prospectOn(draft, site.pool, constraints) }))
    .filter(({ prospect }) => prospect > 0 && prospect < 1)
    .sort((one, other) => other.prospect - one.prospect)
    .slice(0, MOST_POOLS)
    .map(({ site }) => site);
  return draft.put(withReserved(machine, reserved.length > 0 ? reserved : undefined));
}
