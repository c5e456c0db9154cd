// Hands an object what a host has taken out of the trash for it. Disks that it had until then go to the trash.
import { no } from "../../resources/conditions.ts";
import { idOf, keyOf, refOf } from "../../resources/object.ts";
import { MachinePool } from "../../resources/registry.ts";
import { roomFor } from "../../scheduler/room.ts";
import { normal, recordEvent } from "../../store/events.ts";
import type { Amounts, Draft, View } from "../../store/view.ts";
import { budgetsOf } from "../capacity.ts";
import type { Context } from "../controller.ts";
import { doubtAbout } from "../link/belief.ts";
import { runningAt } from "../machine/placement.ts";
import { isSettled } from "../machine/status.ts";
import { activePlacement, Machines, type StoredMachine, type StoredVolume, withInternal } from "../tables.ts";
import { withDisk, withVolumeStatus } from "../volume.ts";
import { claimedBy, type TrashEntry } from "./entries.ts";
import { ephemeralVolumesOf, noteTrashedDisk } from "./records.ts";

export const MAKING_WAY = no("Restoring", "its present vm is going to the trash, to make way for the restored one");

/** Gives the volume the entry's disk, or none. */
export function swapDisk(draft: Draft, volume: StoredVolume, entry: TrashEntry | undefined, context: Context): void {
  const old = volume.internal?.disk;
  if (old && (old.id !== entry?.id || old.host !== entry.host)) noteTrashedDisk(draft, volume, context.clock, true);
  const disk = entry && { id: entry.id, host: entry.host, driver: entry.driver, pool: entry.pool, bytes: 0 };
  if (entry) draft.delete(entry);
  draft.put(withVolumeStatus(draft, withDisk(volume, disk), context));
  if (!entry) return;
  recordEvent(draft, context.clock, volume, normal("Restored", `its disk is back from the trash of ${entry.pool}`));
}

/** The machine that would have the volume's present disk pulled from under it. */
export function activeHolderOf(view: View, { metadata, status, internal }: StoredVolume): StoredMachine | undefined {
  const holder = view.get(Machines, keyOf({ namespace: metadata.namespace, name: status.machine ?? "" }));
  if (!holder || !internal?.disk || !activePlacement(holder)) return undefined;
  const isOff = isSettled(holder) && holder.internal?.observed?.bootId === undefined && !holder.internal?.move;
  return isOff ? undefined : holder;
}

/** Whether the machine's vm has to make way. It runs on until all that replaces it is known to be there. */
export function isDisplaced(view: View, machine: StoredMachine): boolean {
  const claimed = claimedBy(view, machine);
  if (claimed.length === 0 || !activePlacement(machine)) return false;
  return machine.internal?.wanted?.order === "destroy" || claimed.every(({ out }) => out);
}

/** The machine placed on the vm that it waits for; or as it is, if it waits for none or must wait on. All must be out. */
export function takeFromTrash(
  draft: Draft,
  machine: StoredMachine,
  needs: Amounts,
  waits: string[],
  context: Context,
): StoredMachine {
  const claimed = claimedBy(draft, machine);
  const vm = claimed.find(({ placement }) => placement !== undefined);
  if (!vm) return machine;
  const { host, driver, pool, id: vmId, placement = 1 } = vm;
  const declared = draft.get(MachinePool, pool);
  const room = declared && roomFor(needs, budgetsOf(draft, declared));
  const obstacle = doubtAbout(draft, machine, vm) ?? (room?.count === 0 ? `is out of ${room.tightest}` : undefined);
  if (obstacle) {
    waits.push(`its restored disks are on pool ${pool}, which ${obstacle}`);
    return machine;
  }
  for (const volume of ephemeralVolumesOf(draft, machine)) {
    const entry = claimed.find(({ of }) => of === idOf(refOf(volume)));
    swapDisk(draft, volume, entry, context);
  }
  draft.delete(vm);
  recordEvent(draft, context.clock, machine, normal("Restored", `it is back from the trash of pool ${pool}`));
  // A number is never used twice, since the ids of new vms and disks come from it.
  const number = Math.max(placement, (machine.internal?.lastPlacement ?? 0) + 1);
  const placed = runningAt(machine, { host, driver, pool, number, vmId, size: needs });
  return withInternal(placed, { made: {}, lastPlacement: number });
}
