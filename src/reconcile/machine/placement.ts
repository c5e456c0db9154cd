// A machine's room on a pool: taking it, taking it over, and changing its size without ever overshooting a limit.
import { withStatus } from "../../resources/conditions.ts";
import { idOf, keyOf, refOf } from "../../resources/object.ts";
import { MachinePool } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import type { Site } from "../../scheduler/constraints.ts";
import { roomFor } from "../../scheduler/room.ts";
import { addAmounts } from "../../store/derived.ts";
import { normal, recordEvent } from "../../store/events.ts";
import type { Amounts, Change, Draft, View } from "../../store/view.ts";
import { budgetsOf } from "../capacity.ts";
import type { Context } from "../controller.ts";
import { straysByHeir } from "../indexes.ts";
import { doubtAbout } from "../link/belief.ts";
import { trashIfEarlier } from "../moves/earlier-copy.ts";
import { activePlacement, Machines, type Placement, type StoredMachine, withInternal } from "../tables.ts";

export function runningAt(machine: StoredMachine, placement: Placement): StoredMachine {
  const placements = (machine.internal?.placements ?? []).concat(placement);
  const placed = withInternal(machine, { request: undefined, placements, mayRun: placement.number });
  return withStatus(placed, { pool: placement.pool, driver: placement.driver });
}

/** The id of what is made for an object. Under a later placement it must differ from that of a copy left behind. */
export function idUnder(uid: string, placement: number): string {
  return placement > 1 ? `${uid}-${placement}` : uid;
}

/** The machine with room for a new vm. */
export function placedAt(machine: StoredMachine, { host, driver, pool }: Required<Site>, size: Amounts): StoredMachine {
  const last = machine.internal?.lastPlacement;
  const number = (last ?? 0) + 1;
  const placed = runningAt(machine, { host, driver, pool, size, number, vmId: idUnder(machine.metadata.uid, number) });
  return last === undefined ? placed : withInternal(placed, { lastPlacement: number });
}

/** The placements that have a copy of their own, unlike the pool of the same host that a vm has just left. */
export function otherCopies(machine: StoredMachine): Placement[] {
  const active = activePlacement(machine);
  return machine.internal?.placements?.filter(({ host, vmId }) => host !== active?.host || vmId !== active.vmId) ?? [];
}

/** The machine with nothing of its vm left on record. Old copies hold their room until they have been removed. */
export function unplaced(machine: StoredMachine): StoredMachine {
  const { mayRun, lastPlacement = mayRun } = machine.internal ?? {};
  const bare = withStatus(machine, { pool: undefined, driver: undefined, hardware: undefined });
  return withPlacements({ ...bare, internal: { lastPlacement } }, otherCopies(machine));
}

/** Takes a selection of the machine's own. */
export function withPlacements(machine: StoredMachine, placements: Placement[]): StoredMachine {
  if (placements.length === machine.internal?.placements?.length) return machine;
  return withInternal(machine, { placements: placements.length > 0 ? placements : undefined });
}

export function withPlacement(machine: StoredMachine, placement: Placement): StoredMachine {
  const placements = machine.internal?.placements?.map((each) => (each.number === placement.number ? placement : each));
  return withInternal(machine, { placements });
}

/** Whether the change may have left room that was held before. */
export function freesRoom({ before, after }: Change<StoredMachine>): boolean {
  return before?.internal?.placements !== undefined && before.internal.placements !== after?.internal?.placements;
}

/** The machine placed on a vm of its name that a host already has; or as it is, if there is none or it must wait. */
export function takeOver(
  draft: Draft,
  machine: StoredMachine,
  needs: Amounts,
  waits: string[],
  { clock }: Context,
): StoredMachine {
  // A move that the store has forgotten may have left two, of which the later had the right to run.
  const [stray, ...others] = draft
    .find(straysByHeir, idOf(refOf(machine)))
    .sort((one, other) => (other.vm?.placement ?? 0) - (one.vm?.placement ?? 0));
  if (!stray?.vm) return machine;
  const { id, host, driver, pool, vm } = stray;
  const doubt = doubtAbout(draft, machine, stray);
  if (doubt) {
    waits.push(`a vm of its name is on pool ${pool}, which ${doubt}`);
    return machine;
  }
  const found = { host, driver, pool, number: vm.placement, vmId: id };
  // A vm that is off has held no room to run in.
  const lack = vm.size ? undefined : resized(draft, { ...found, size: { machines: 1 } }, needs);
  if (typeof lack === "string") {
    waits.push(`a vm of its name is on pool ${pool}, which is out of ${lack}`);
    return machine;
  }
  draft.delete(stray);
  recordEvent(draft, clock, machine, normal("TakenOver", `took over a vm of its name on pool ${pool}`));
  const placed = runningAt(machine, { ...found, size: vm.size ?? needs });
  for (const { id: vmId, host, driver, pool, vm } of others)
    if (vm) trashIfEarlier(draft, placed, { host, driver, pool, vmId, number: vm.placement });
  return withInternal(placed, { made: { takenOver: true }, lastPlacement: undefined });
}

/** Room to grow is judged by what is stored, and a batch has counted on the size that it placed. So a resize waits a write. */
export function isNewlyPlaced(view: View, machine: StoredMachine): boolean {
  return view.get(Machines, keyOf(machine.metadata))?.internal?.mayRun !== machine.internal?.mayRun;
}

/** The placement at a new size, or the resource that the pool lacks. It holds the larger size until the vm has changed. */
export function resized(view: View, placement: Placement, needs: Amounts): Placement | string {
  if (sameJson(placement.size, needs)) return placement;
  const held = placement.holds ?? placement.size;
  const growth = Object.fromEntries(Object.entries(addAmounts(needs, held, -1)).filter(([, amount]) => amount > 0));
  const pool = view.get(MachinePool, placement.pool);
  const { count, tightest = "room" } = pool ? roomFor(growth, budgetsOf(view, pool)) : { count: 0 };
  return count > 0 ? { ...placement, size: needs, holds: addAmounts(held, growth) } : tightest;
}
