// Turns a machine's lists of volumes and interfaces into objects that it holds, and those into devices.

import { type ResourceOf, specOf } from "../../resources/kind.ts";
import { QEMU_DRIVER } from "../../resources/kinds/machine-pool.ts";
import { bridgeUseOf } from "../../resources/networking.ts";
import { conditionOf, keyOf } from "../../resources/object.ts";
import { Machine, Network, NetworkInterface, Volume } from "../../resources/registry.ts";
import type { DiskSpec, NicSpec } from "../../resources/vm.ts";
import type { Site } from "../../scheduler/constraints.ts";
import type { Draft } from "../../store/view.ts";
import { withAddress } from "../addresses.ts";
import { grantedBytes } from "../capacity.ts";
import { cloudNicOf } from "../cloud/machines.ts";
import { isCloud } from "../cloud/tables.ts";
import { type Context, isDeleting } from "../controller.ts";
import { withDiskRoom } from "../disk-room.ts";
import { planOf } from "../networks/address-plan.ts";
import { isolationOf, wiringOf } from "../networks/overlay.ts";
import {
  concernsPublicAddress,
  publicNetworkOf,
  publicNicOf,
  withPublicAddress,
} from "../networks/public-addresses.ts";
import {
  activePlacement,
  type Placement,
  type StoredInterface,
  type StoredMachine,
  type StoredVolume,
  withInternal,
} from "../tables.ts";
import { waitForTrash } from "../trash/entries.ts";
import { withDisk, withVolumeStatus } from "../volume.ts";
import { type Attachment, claim, type Slot } from "./claims.ts";
import { slotMeanwhile } from "./meanwhile.ts";
import { idUnder } from "./placement.ts";
import { folderFor, isOnHosts, isOutgrown, storageOf } from "./storage.ts";

export interface Attachments {
  held: Attachment[];
  /** Only for a machine that is placed. */
  disks: DiskSpec[];
  /** The ids of those that may be made anew if they vanish. */
  disposableDisks: string[];
  /** Where its disks already are. */
  sites: Array<Required<Site>>;
  /** Of the volumes that have no disk yet. */
  unmadeBytes: number;
  nics: NicSpec[];
  /** Those that its host must allow. */
  bridges?: string[];
  /** Those that its host must have, for the volumes that have no disk yet. */
  folders?: string[];
  egress: boolean;
}

export function volumeSlots({ spec }: StoredMachine): Slot[] {
  return (
    spec.volumes?.map(({ name, ephemeral, labels, volume }) => ({
      device: name,
      ephemeral,
      labels,
      standalone: volume,
    })) ?? []
  );
}

export function interfaceSlots({ spec }: StoredMachine): Slot[] {
  return (
    spec.networkInterfaces?.map(({ name, ephemeral, labels, networkInterface }) => ({
      device: name,
      ephemeral,
      labels,
      standalone: networkInterface,
    })) ?? []
  );
}

/** The size at which the host has confirmed this disk, if it has. */
function confirmedBytes({ internal }: StoredMachine, diskId: string): number | undefined {
  const { wanted, observed } = internal ?? {};
  if (wanted?.order !== "keep" || !observed?.settled || observed.revision !== wanted.revision) return undefined;
  return wanted.config.disks.find(({ id }) => id === diskId)?.bytes;
}

/** Gives a volume without a disk one at the placement, and notes what the host has confirmed. */
function boundTo(
  { host, driver, pool, number, vmId }: Placement,
  machine: StoredMachine,
  volume: StoredVolume,
): StoredVolume {
  const { disk } = volume.internal ?? {};
  if (!disk) {
    const fresh = { id: idUnder(volume.metadata.uid, number), host, driver, pool };
    return withDisk(volume, isCloud(fresh) ? { ...fresh, madeFor: vmId } : fresh);
  }
  const bytes = confirmedBytes(machine, disk.id);
  return bytes !== undefined && bytes !== disk.bytes ? withDisk(volume, { ...disk, bytes }) : volume;
}

function attachVolume(
  draft: Draft,
  machine: StoredMachine,
  slot: Slot,
  found: Attachments,
  waits: string[],
  context: Context,
): void {
  let volume = claim(draft, machine, Volume, slot, waits, context) as StoredVolume | undefined;
  if (!volume) return;
  const disposable = slot.ephemeral !== undefined && specOf(Machine, machine).disposable;
  if (disposable !== (volume.internal?.disposable ?? false)) volume = withInternal(volume, { disposable });
  const placement = activePlacement(machine);
  // A disk of its name that is already on a host must be found before a new one is made.
  if (!volume.internal?.disk) volume = withVolumeStatus(draft, volume, context);
  const forTrash = !volume.internal?.disk && waitForTrash(draft, volume);
  const storage = storageOf(draft, machine, volume, placement?.driver, waits);
  if (forTrash) waits.push(forTrash);
  else if (placement && storage) {
    volume = boundTo(placement, machine, volume);
    if (!isOutgrown(volume, storage, waits)) volume = withDiskRoom(draft, volume, waits);
  }
  volume = draft.put(withVolumeStatus(draft, volume, context));
  found.held.push(volume);
  const { disk } = volume.internal ?? {};
  if (!disk) {
    found.unmadeBytes += specOf(Volume, volume).size;
    const folder = storage && folderFor(storage.disk);
    if (folder !== undefined) found.folders = [...(found.folders ?? []), folder];
    return;
  }
  const { name, namespace = "" } = volume.metadata;
  found.sites.push({ host: disk.host, driver: disk.driver, pool: disk.pool });
  if (!placement || !storage) return;
  if (
    disk.host !== placement.host ||
    disk.driver !== placement.driver ||
    (isCloud(disk) && disk.pool !== placement.pool)
  ) {
    waits.push(`Volume ${name} is on pool ${disk.pool}, out of reach of pool ${placement.pool}`);
    return;
  }
  found.disks.push({
    id: disk.id,
    namespace,
    name,
    pool: disk.pool,
    device: slot.device,
    bytes: Math.min(specOf(Volume, volume).size, grantedBytes(disk)),
    ...storage.disk,
  });
  if (disposable) found.disposableDisks.push(disk.id);
}

function wired(
  draft: Draft,
  nic: NicSpec,
  network: ResourceOf<typeof Network>,
  placement: Placement | undefined,
): NicSpec {
  return placement?.driver === QEMU_DRIVER ? { ...nic, ...wiringOf(draft, network) } : nic;
}

function attachInterface(
  draft: Draft,
  machine: StoredMachine,
  slot: Slot,
  found: Attachments,
  waits: string[],
  context: Context,
): void {
  const claimed = claim(draft, machine, NetworkInterface, slot, waits, context) as StoredInterface | undefined;
  if (!claimed) return;
  const placement = activePlacement(machine);
  const addressed = isDeleting(claimed) ? claimed : withAddress(draft, claimed, context);
  // A cloud gives public addresses of its own.
  const isPublic = concernsPublicAddress(addressed) && (!placement || isOnHosts(placement.driver));
  const nic = draft.put(isPublic && placement ? withPublicAddress(draft, addressed, context) : addressed);
  if (!isPublic && nic.spec.publicIpFrom) waits.push(`a ${placement?.driver} pool cannot use a PublicIP; use publicIp`);
  found.held.push(nic);
  const { name, namespace } = nic.metadata;
  const { ip, mac } = nic.status;
  const network = draft.get(Network, keyOf({ namespace, name: nic.spec.network }));
  if (!ip || !mac || !network) {
    waits.push(`NetworkInterface ${name}: ${conditionOf(nic, "Ready")?.message}`);
    return;
  }
  const plain = { device: slot.device, name, mac, ip, network: nic.spec.network, cidr: planOf(network).subnetOf(ip) };
  if (placement && isCloud(placement)) found.nics.push(cloudNicOf(draft, machine, placement, nic, network, plain));
  else found.nics.push(wired(draft, plain, network, placement));
  const isolation = placement?.driver === QEMU_DRIVER && isolationOf(draft, network, placement.host);
  if (isolation) waits.push(isolation);
  const bridge = bridgeUseOf(network.spec);
  if (bridge) found.bridges = [...(found.bridges ?? []), bridge];
  found.egress ||= specOf(Network, network).egress;
  if (isPublic) attachPublicAddress(draft, nic, slot, placement, found);
}

function attachPublicAddress(
  draft: Draft,
  nic: StoredInterface,
  slot: Slot,
  placement: Placement | undefined,
  found: Attachments,
): void {
  const network = publicNetworkOf(draft, nic);
  if (!network) return;
  found.bridges = [...(found.bridges ?? []), bridgeUseOf(network.spec) as string];
  const plain = publicNicOf(nic, slot.device, network);
  if (plain) found.nics.push(wired(draft, plain, network, placement));
}

export function attach(draft: Draft, machine: StoredMachine, waits: string[], context: Context): Attachments {
  const found: Attachments = {
    held: [],
    disks: [],
    disposableDisks: [],
    sites: [],
    unmadeBytes: 0,
    nics: [],
    egress: false,
  };
  for (const slot of volumeSlots(machine))
    attachVolume(draft, machine, slotMeanwhile(draft, machine, Volume, slot, waits), found, waits, context);
  for (const slot of interfaceSlots(machine))
    attachInterface(
      draft,
      machine,
      slotMeanwhile(draft, machine, NetworkInterface, slot, waits),
      found,
      waits,
      context,
    );
  return found;
}
