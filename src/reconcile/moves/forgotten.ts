// A store restored from a backup does not know the moves made since. Hosts do: a vm bears its placement's number,
// and a host shows a vm only once it has had the right to run. So the highest number wins.
import { withStatus } from "../../resources/conditions.ts";
import type { Hello } from "../../resources/link.ts";
import { keyOf } from "../../resources/object.ts";
import type { Tags, VmTags } from "../../resources/vm.ts";
import { normal, recordEvent } from "../../store/events.ts";
import type { Draft } from "../../store/view.ts";
import type { Context } from "../controller.ts";
import { machinesByVm } from "../indexes.ts";
import { doubtAbout } from "../link/belief.ts";
import { advanceMachine } from "../machine/advance.ts";
import { activePlacement, Machines, type Placement, type StoredMachine, Volumes, withInternal } from "../tables.ts";
import { withDisk } from "../volume.ts";
import { trashIfEarlier } from "./earlier-copy.ts";
import { dropLeftovers, leave, releaseKept } from "./leftovers.ts";
import { disksOf, reordered } from "./steps.ts";

function isLaterCopy({ metadata }: StoredMachine, known: Placement, { id, placement }: VmTags): boolean {
  return placement > known.number && (id === known.vmId || id.startsWith(`${metadata.uid}-`));
}

function relocated(draft: Draft, machine: StoredMachine, found: Placement, disks: Map<string, Tags>): StoredMachine {
  const { host, driver, pool, number, vmId } = found;
  const moved: string[] = [];
  for (const named of disksOf(machine)) {
    const [volume, there] = [draft.get(Volumes, keyOf(named)), disks.get(keyOf(named))];
    const disk = volume?.internal?.disk;
    if (!volume || !disk || !there || (there.id !== disk.id && !there.id.startsWith(volume.metadata.uid))) continue;
    moved.push(disk.id);
    draft.put(withDisk(volume, { ...disk, id: there.id, host, driver, pool }));
  }
  const { placements = [], lastPlacement = 0 } = machine.internal ?? {};
  const old = activePlacement(machine) as Placement;
  releaseKept(draft, machine);
  dropLeftovers(draft, host, vmId);
  // It is most likely gone. If not, it is out of date, but no host has confirmed that to this store.
  if (old.host !== host || old.vmId !== vmId)
    leave(draft, machine, old, { disks: old.host === host ? [] : moved, trash: true });
  const target = placements.find((each) => each.number === machine.internal?.move?.to && each !== old);
  if (target && target.host !== host) leave(draft, machine, target, { disks: moved, unfinished: true });
  const fields = { placements: [found], mayRun: number, lastPlacement: Math.max(number, lastPlacement) };
  const placed = reordered(
    withInternal(machine, { move: undefined, eviction: undefined, observed: undefined }),
    fields,
  );
  return withStatus(placed, { pool });
}

/** Puts each machine where the host's hello shows that it has moved to. Returns whether there was any. */
export function followForgottenMoves(draft: Draft, host: string, { drivers }: Hello, context: Context): boolean {
  let any = false;
  for (const { name: driver, vms, disks } of drivers) {
    let byName: Map<string, Tags> | undefined;
    for (const { tags } of vms) {
      for (const owner of draft.find(machinesByVm, tags.id))
        trashIfEarlier(draft, owner, { host, driver, pool: tags.pool, vmId: tags.id, number: tags.placement });
      const machine = tags.placement > 1 ? draft.get(Machines, keyOf(tags)) : undefined;
      const known = machine && activePlacement(machine);
      if (!machine || !known || !isLaterCopy(machine, known, tags)) continue;
      if (doubtAbout(draft, machine, { host, pool: tags.pool })) continue;
      byName ??= new Map(disks.map((disk) => [keyOf(disk), disk]));
      const found = { ...known, host, driver, pool: tags.pool, number: tags.placement, vmId: tags.id };
      advanceMachine(draft, relocated(draft, machine, found, byName), context);
      recordEvent(
        draft,
        context.clock,
        machine,
        normal("TakenOver", `found on pool ${tags.pool}, where it has since moved`),
      );
      any = true;
    }
  }
  return any;
}
