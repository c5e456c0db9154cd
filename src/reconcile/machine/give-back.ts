import { idOf, refOf } from "../../resources/object.ts";
import type { Draft } from "../../store/view.ts";
import { straysByHeir } from "../indexes.ts";
import { type StoredMachine, Strays, strayOf } from "../tables.ts";
import { ephemeralVolumesOf } from "../trash/records.ts";
import { withDisk } from "../volume.ts";

/**
 * A machine's volumes take over their disks before it takes over its vm. If it is deleted in between, that vm stays a
 * stray and may still be using them, so they become strays again.
 */
export function giveBackDisks(draft: Draft, machine: StoredMachine): void {
  if (draft.size(Strays) === 0) return;
  const hosts = draft.find(straysByHeir, idOf(refOf(machine))).map(({ host }) => host);
  for (const volume of ephemeralVolumesOf(draft, machine)) {
    const disk = volume.internal?.disk;
    // No host has confirmed it as this machine's.
    if (disk?.bytes !== 0 || !hosts.includes(disk.host)) continue;
    draft.put(withDisk(volume, undefined));
    draft.put(strayOf(idOf(refOf(volume)), disk));
  }
}
