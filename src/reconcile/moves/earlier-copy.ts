// A lost or restored store has forgotten its order to remove the copy that a machine moved from.
import { keyOf } from "../../resources/object.ts";
import { Volume } from "../../resources/registry.ts";
import type { Site } from "../../scheduler/constraints.ts";
import type { Draft } from "../../store/view.ts";
import { heldIn, straysById } from "../indexes.ts";
import { activePlacement, type StoredMachine, type StoredVolume } from "../tables.ts";
import { withDisk } from "../volume.ts";
import { isLeftOver, leave } from "./leftovers.ts";

export interface Copy extends Required<Site> {
  vmId: string;
  number: number;
}

/** A volume takes over the first disk of its name, which may be the one that was left behind. */
function withLaterDisk(draft: Draft, volume: StoredVolume, from: string, to: string): StoredVolume {
  const { disk } = volume.internal ?? {};
  // One that has a size has been in use since.
  if (disk?.host !== from || disk.bytes) return volume;
  const later = draft.find(straysById, disk.id).find(({ host }) => host === to);
  if (!later) return volume;
  draft.delete(later);
  return draft.put(withDisk(volume, { ...disk, host: to, driver: later.driver, pool: later.pool }));
}

/** If the machine's vm has moved on from this copy, orders it to the trash with its copies of the machine's disks. */
export function trashIfEarlier(draft: Draft, machine: StoredMachine, copy: Copy): void {
  const { host, vmId, number } = copy;
  const active = activePlacement(machine);
  if (active?.vmId !== vmId || active.number <= number || isLeftOver(draft, host, vmId)) return;
  if (machine.internal?.placements?.some((each) => each.host === host)) return;
  const disks = (draft.find(heldIn(Volume), keyOf(machine.metadata)) as StoredVolume[]).flatMap((volume) => {
    const { disk } = withLaterDisk(draft, volume, host, active.host).internal ?? {};
    return disk?.host === active.host ? disk.id : [];
  });
  leave(draft, machine, { ...copy, size: active.size }, { disks, trash: true });
  for (const stray of [vmId, ...disks].flatMap((id) => draft.find(straysById, id)))
    if (stray.host === host) draft.delete(stray);
}
