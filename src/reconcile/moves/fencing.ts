// What follows once the operator has vouched that nothing runs on a host. Its orders are kept for its return.

import { specOf } from "../../resources/kind.ts";
import { keyOf } from "../../resources/object.ts";
import { Machine, Volume } from "../../resources/registry.ts";
import { normal, recordEvent, warning } from "../../store/events.ts";
import type { Draft, View } from "../../store/view.ts";
import { isCloud } from "../cloud/tables.ts";
import { type Context, type Controller, isDeleting, watch } from "../controller.ts";
import { heldIn } from "../indexes.ts";
import { removalOf, removalsByHost } from "../link/orders.ts";
import { unplaced, withPlacements } from "../machine/placement.ts";
import { activePlacement, Hosts, type Placement, type StoredMachine, type StoredVolume, Volumes } from "../tables.ts";
import { noteTrashedDisk, noteTrashedVm } from "../trash/records.ts";
import { withDisk } from "../volume.ts";
import { leave, putLeftover, releaseKept } from "./leftovers.ts";

function isFenced(view: View, host: string): boolean {
  return view.get(Hosts, host)?.fenced === true;
}

function volumesOn(view: View, machine: StoredMachine, host: string): StoredVolume[] {
  const held = view.find(heldIn(Volume), keyOf(machine.metadata)) as StoredVolume[];
  return held.filter(({ internal }) => internal?.disk?.host === host);
}

/** Why the machine cannot start afresh elsewhere, if it cannot. */
export function tieTo(view: View, machine: StoredMachine, host: string): string | undefined {
  if (isCloud(machine.status)) return "its server is in a cloud, where it may still run";
  if (!specOf(Machine, machine).disposable) return "it is not disposable, so it waits for its disks there";
  const volume = volumesOn(view, machine, host).find(({ metadata }) => metadata.owner?.type !== "parent");
  if (volume) return `it waits for Volume ${volume.metadata.name}, which is there`;
  return undefined;
}

/** The machine without what it has on fenced hosts, as far as it can do without. */
export function withoutFenced(draft: Draft, given: StoredMachine, context: Context): StoredMachine {
  const placements = given.internal?.placements;
  if (!placements) return given;
  for (const { host } of placements) {
    // A fence says nothing of what runs in a cloud.
    if (isFenced(draft, host) && !placements.some(isCloud)) return leavingFenced(draft, given, placements, context);
  }
  return given;
}

function leavingFenced(draft: Draft, given: StoredMachine, placements: Placement[], { clock }: Context): StoredMachine {
  const active = activePlacement(given);
  const machine = withPlacements(
    given,
    placements.filter((placement) => placement === active || !isFenced(draft, placement.host)),
  );
  if (!active || !isFenced(draft, active.host)) return machine;
  const { host } = active;
  if (isDeleting(machine)) {
    leave(draft, machine, active, { disks: [], trash: !specOf(Machine, machine).disposable });
    if (!specOf(Machine, machine).disposable) noteTrashedVm(draft, machine, clock);
    recordEvent(draft, clock, machine, normal("Abandoned", `its guest is removed when host ${host} returns`));
  } else {
    if (tieTo(draft, machine, host)) return machine;
    const volumes = volumesOn(draft, machine, host);
    leave(draft, machine, active, { disks: volumes.flatMap(({ internal }) => internal?.disk?.id ?? []) });
    for (const volume of volumes) draft.put(withDisk(volume, undefined));
    const news = `host ${host} is fenced, so this disposable machine starts afresh with empty disks`;
    recordEvent(draft, clock, machine, warning("StartingAfresh", news));
  }
  releaseKept(draft, machine);
  return unplaced(machine);
}

/** Lets the deletion of a volume finish although its host is fenced. */
export const fencedVolumeController: Controller = {
  name: "fenced-volume",
  watches: [
    watch(Hosts, ({ key, after }, view) => (after?.fenced ? view.keys(removalsByHost, key) : undefined)),
    watch(Volumes, ({ key, after }, view) => {
      const removal = removalOf(after);
      return removal && isFenced(view, removal.host) ? [key] : undefined;
    }),
  ],
  reconcile(draft, key, { clock }) {
    const volume = draft.get(Volumes, key);
    const removal = removalOf(volume);
    if (!volume || !removal || isCloud(removal) || !isFenced(draft, removal.host)) return;
    const { host, driver, id, trash } = removal;
    const { name, namespace = "" } = volume.metadata;
    const tags = { id, name, namespace, pool: volume.status.pool ?? "", placement: 0 };
    putLeftover(draft, host, { order: "discard", driver, tags, disks: [id], trash, unfinished: false });
    if (trash) noteTrashedDisk(draft, volume, clock);
    draft.put(withDisk(volume, undefined));
  },
};
