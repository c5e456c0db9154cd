// A stored pool, as the scheduler sees it.

import { specOf } from "../../resources/kind.ts";
import { MachinePool } from "../../resources/registry.ts";
import { type Constraints, objection, type Pool } from "../../scheduler/constraints.ts";
import { fitsWhenEmpty } from "../../scheduler/room.ts";
import type { View } from "../../store/view.ts";
import { architectureOf, budgetsOf, driverOf, hostOf, isShortOfDisk, poolVerdict } from "../capacity.ts";
import { isDeleting } from "../controller.ts";
import { foldersAt } from "../machine/storage.ts";
import { networksAt } from "../networks/overlay.ts";
import type { StoredMachine } from "../tables.ts";
import { constraintsOf, requestOf } from "./demand.ts";

export function poolWithoutReservations(view: View, name: string): Pool | undefined {
  const pool = view.get(MachinePool, name);
  if (!pool) return undefined;
  const driver = driverOf(pool);
  const { priority, taints, namespaces } = specOf(MachinePool, pool);
  return {
    name,
    host: hostOf(pool),
    driver,
    architecture: architectureOf(view, pool),
    ready: !isDeleting(pool) && poolVerdict(view, pool).status === "True",
    drained: pool.status.drain !== undefined,
    shortOfDisk: isShortOfDisk(view, pool),
    ...networksAt(view, hostOf(pool), driver),
    folders: foldersAt(view, hostOf(pool), driver),
    labels: pool.metadata.labels ?? {},
    taints,
    priority,
    namespaces,
    budgets: budgetsOf(view, pool),
  };
}

export function wouldTakeWhenEmpty(pool: Pool, constraints: Constraints): boolean {
  return objection(constraints, pool) === undefined && fitsWhenEmpty(constraints.needs, pool.budgets);
}

/** Whether the machine has been refused, though some pool would take it if others made way. */
export function lacksOnlyRoom(view: View, machine: StoredMachine): boolean {
  if (!requestOf(machine)?.refused) return false;
  const constraints = constraintsOf(view, machine);
  for (const { metadata } of view.all(MachinePool))
    if (wouldTakeWhenEmpty(poolWithoutReservations(view, metadata.name) as Pool, constraints)) return true;
  return false;
}
