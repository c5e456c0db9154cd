// Compares what a host has with what the store knows. What it does not know becomes a stray, never an order.

import { type Hello, SERVER_HOST } from "../../resources/link.ts";
import { idOf, keyOf, refOf } from "../../resources/object.ts";
import { Machine, NetworkInterface, Volume } from "../../resources/registry.ts";
import type { Tags, VmTags } from "../../resources/vm.ts";
import { type Clock, timestamp } from "../../runtime/clock.ts";
import type { Site } from "../../scheduler/constraints.ts";
import { normal } from "../../store/events.ts";
import { type Draft, defineIndex, type View } from "../../store/view.ts";
import { needsOf } from "../capacity.ts";
import { isCloud } from "../cloud/tables.ts";
import { type Context, isDeleting } from "../controller.ts";
import { tellPools } from "../hosts/silence.ts";
import { heldIn, machinesByVm, straysByHeir, volumesByDisk } from "../indexes.ts";
import { advanceMachine } from "../machine/advance.ts";
import { unplaced } from "../machine/placement.ts";
import { isLeftOver } from "../moves/leftovers.ts";
import {
  activePlacement,
  type Host,
  Hosts,
  Machines,
  type StoredMachine,
  type StoredVolume,
  type Stray,
  Strays,
  strayOf,
  Volumes,
} from "../tables.ts";
import { entryName, isInMotion, TrashEntries } from "../trash/entries.ts";
import { recordTrashAtHello } from "../trash/records.ts";
import { withDisk, withVolumeStatus } from "../volume.ts";

type Holdings = Omit<Hello["drivers"][number], "health">;

export const straysByHost = defineIndex(Strays, ({ host }) => [host]);

/** A later copy on another host, which was not believed, is not known: the machine must not be made again beside it. */
function isKnownVm(view: View, host: string, { id, placement }: VmTags): boolean {
  const [machine] = view.find(machinesByVm, id);
  return machine?.internal?.placements?.some((each) => each.host === host || each.number >= placement) ?? false;
}

export function* straysIn(view: View, host: string, { name: driver, vms, disks }: Holdings): Iterable<Stray> {
  const stray = (kind: string, { id, pool, namespace, name }: Tags): Stray =>
    strayOf(idOf({ kind, namespace, name }), { id, host, driver, pool });
  const isSpokenFor = (id: string): boolean =>
    isLeftOver(view, host, id) || isInMotion(view.get(TrashEntries, entryName(host, id)));
  const strayMachines = new Set<string>();
  const isKnownDisk = (id: string): boolean =>
    view
      .find(volumesByDisk, id)
      .some(
        ({ metadata, status, internal }) =>
          internal?.disk?.host === host || !strayMachines.has(keyOf({ ...metadata, name: status.machine ?? "" })),
      );
  for (const { tags, size, nics } of vms) {
    if (isKnownVm(view, host, tags) || isSpokenFor(tags.id)) continue;
    strayMachines.add(keyOf(tags));
    const held = size && needsOf({ cpu: size.cpus, memory: size.memoryBytes, resources: {} });
    yield { ...stray(Machine.kind, tags), vm: { placement: tags.placement, size: held } };
    for (const nic of nics) {
      const named = { ...tags, name: nic.name };
      if (view.get(NetworkInterface, keyOf(named))?.status.ip) continue;
      yield {
        ...stray(NetworkInterface.kind, named),
        nic: { ...nic, namespace: tags.namespace },
        off: size ? undefined : true,
      };
    }
  }
  for (const tags of disks) if (!isKnownDisk(tags.id) && !isSpokenFor(tags.id)) yield stray(Volume.kind, tags);
}

/** A restored store may point at a vm or disk that has since been replaced. Letting go of it frees the object to take over. */
function forgetReplaced(draft: Draft, stray: Stray, isGone: (site?: Required<Site>, id?: string) => boolean): void {
  const key = stray.heir.slice(stray.heir.indexOf("/") + 1);
  if (stray.vm) {
    const machine = draft.get(Machines, key);
    const placement = machine && activePlacement(machine);
    if (machine && !isDeleting(machine) && isGone(placement, placement?.vmId)) draft.put(unplaced(machine));
  } else if (!stray.nic) {
    const volume = draft.get(Volumes, key);
    const disk = volume?.internal?.disk;
    if (volume && !isDeleting(volume) && isGone(disk, disk?.id)) draft.put(withDisk(volume, undefined));
  }
}

/** Whether another host has a vm of the machine's name, which it should take over if its own host has none. */
export function hasStray(view: View, machine: StoredMachine): boolean {
  return view.size(Strays) > 0 && !isDeleting(machine) && view.count(straysByHeir, idOf(refOf(machine))) > 0;
}

/** Lets go of a vm that its host does not have, and of those of its disks that have turned up elsewhere. */
export function followStray(draft: Draft, machine: StoredMachine, has: ReadonlySet<string>, context: Context): void {
  for (const volume of draft.find(heldIn(Volume), keyOf(machine.metadata)) as StoredVolume[]) {
    if (draft.count(straysByHeir, idOf(refOf(volume))) > 0 && !has.has(volume.internal?.disk?.id ?? ""))
      draft.put(withVolumeStatus(draft, withDisk(volume, undefined), context));
  }
  advanceMachine(draft, unplaced(machine), context);
}

/** The ids of all the vms and disks. */
export function idsIn({ drivers }: { drivers: Holdings[] }): Set<string> {
  return new Set(
    drivers.flatMap(({ vms, disks }) => [...vms.map(({ tags }) => tags.id), ...disks.map(({ id }) => id)]),
  );
}

/** Whether the host has anything that the store has not heard of. */
export function hasNewStrays(view: View, host: string, { drivers }: Hello): boolean {
  return drivers.some((driver) =>
    [...straysIn(view, host, driver)].some(({ metadata }) => !view.get(Strays, metadata.name)),
  );
}

export function recordHello(
  draft: Draft,
  host: string,
  hello: Hello,
  identity: string | undefined,
  clock: Clock,
): void {
  const { drivers } = hello;
  if (draft.get(Hosts, host)?.silence) tellPools(draft, host, clock, normal("HostBack", `host ${host} reports again`));
  draft.put<Host>({
    kind: "Host",
    metadata: { name: host },
    drivers: Object.fromEntries(drivers.map(({ name, health }) => [name, health])),
    identity,
    // This makes an agent's hello a write, so a server that can no longer write gives it no orders.
    connectedAt: host === SERVER_HOST ? undefined : timestamp(clock),
  });
  recordTrashAtHello(draft, host, drivers);
  replaceStrays(draft, host, drivers, (site) => !isCloud(site));
}

/** `isCovered` tells the sites that the inventory speaks for. A hello does not for a cloud, which is surveyed later. */
export function replaceStrays(
  draft: Draft,
  host: string,
  drivers: Holdings[],
  isCovered: (site: Required<Site>) => boolean,
): void {
  const strays = new Map(
    drivers.flatMap((driver) => [...straysIn(draft, host, driver)]).map((stray) => [stray.metadata.name, stray]),
  );
  for (const old of draft.find(straysByHost, host))
    if (isCovered(old) && !strays.has(old.metadata.name)) draft.delete(old);
  if (strays.size === 0) return;
  const present = idsIn({ drivers });
  const isGone = (site: Required<Site> | undefined, id: string = ""): boolean =>
    site?.host === host && isCovered(site) && !present.has(id);
  for (const stray of strays.values()) forgetReplaced(draft, draft.put(stray), isGone);
}
