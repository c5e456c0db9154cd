// What the agent asks of a driver. Every call is idempotent, and the agent makes one call at a time for each vm.

import type { Duplex } from "node:stream";
import type { ReadinessCheck } from "../resources/readiness.ts";
import type { TrashItem, TrashOrder } from "../resources/trash.ts";
import type {
  Arrival,
  BootSpec,
  DiskSpec,
  FetchProgress,
  Hardware,
  HostCapacity,
  ImageSpec,
  NicSpec,
  StreamTarget,
  Tags,
  VmAddress,
  VmConfig,
  VmSize,
  VmTags,
} from "../resources/vm.ts";

export const NOT_IN_TRASH = "it is not in its host's trash";

/** From `createVm`: this pool cannot make the vm, as when it is sold out, though another pool may. */
export class Refused extends Error {}

export type Plugged = Pick<RunningVm, "disks" | "nics">;

/** A vm whose process is up. */
export interface RunningVm {
  /** Differs for each start of the vm. */
  bootId: string;
  size: VmSize;
  egress: boolean;
  disks: Array<Pick<DiskSpec, "id" | "device" | "limits">>;
  nics: NicSpec[];
  /** Set while someone has made the guest stand still. */
  halted?: "Frozen" | "Paused";
  /** Set while one of its NICs does not lead where it should, as when a second host has joined. */
  miswired?: true;
}

/** How a vm went down unasked, where the driver can tell. */
export interface Ending {
  how: "poweredOff" | "killed" | "stopped";
  by?: string;
}

export interface ObservedVm {
  tags: VmTags;
  /** Absent while the vm is off, whether it was stopped or has died. */
  running?: RunningVm;
  ending?: Ending;
  /** The interfaces it had when it last ran or was made. */
  nics: NicSpec[];
  /** Absent for a vm that has no boot disk. */
  bootDisk?: { bytes: number } | "missing";
  hardware?: Hardware;
  /** Set while it is off, by a driver whose devices stay plugged in then. */
  plugged?: Plugged;
  /** Set by a driver that chooses some of them itself. */
  addresses?: VmAddress[];
  /** Set from the start of a copy to or from another host until `claim`. With `running`, the guest may be paused. */
  transit?: Transit;
}

export interface Transit {
  direction: "in" | "out";
  /** The ids of the disks that travel with the vm. */
  disks: string[];
}

export interface ObservedDisk {
  tags: Tags;
  bytes: number;
}

export interface Inventory {
  vms: ObservedVm[];
  disks: ObservedDisk[];
}

/** With `trash`, what is removed can be had back for TRASH_KEPT_MS. */
export interface Removal {
  trash: boolean;
}

export interface Departure {
  /** Whether the guest keeps its memory. Otherwise it is shut down, once the other host has agreed to take it. */
  live: boolean;
  shutdownTimeoutMs: number;
  disks: string[];
}

/** `send` on one host talks to `receive` on another. Both mark the vm as in transit first, and neither cleans up. */
export interface Mover {
  /** Resolves once the guest is paused or off, and the other host has all its disks safe from a crash. */
  send(id: string, departure: Departure, peer: Duplex): Promise<void>;
  /** Never runs the guest, and refuses to replace a vm or disk that is there. */
  receive(arrival: Arrival, peer: Duplex): Promise<void>;
  /** Makes the vm this placement's: tags it and its disks, ends its transit, and lets a paused guest go on. */
  claim(tags: VmTags, disks: DiskSpec[]): Promise<void>;
}

export interface Trash {
  list(): Promise<TrashItem[]>;
  has(id: string): Promise<boolean>;
  /** Puts the newest entry with that id back, unless it is back. Rejects with NOT_IN_TRASH if it is in neither place. */
  restore(order: TrashOrder): Promise<void>;
  /** Touches nothing that is out of the trash. */
  purge(order: TrashOrder): Promise<void>;
}

export interface Driver {
  /** Absent if what is removed is gone at once. */
  readonly trash?: Trash;
  /** Absent if its vms cannot change hosts. */
  readonly moves?: Mover;
  /** Rejects, saying what to install, if this host cannot run the driver's vms. */
  capacity(): Promise<HostCapacity & { disk?: { totalBytes: number; freeBytes: number } }>;
  /** All that the driver has made and not removed, in this run or an earlier one. Works without `capacity`. */
  inventory(): Promise<Inventory>;
  /** Calls the listener when a vm changes on its own, as when it dies. */
  onChange(listener: (vmId: string) => void): void;

  /** Resolves to undefined only if the vm is certainly not there. A look-up that fails rejects. */
  observeVm(id: string): Promise<ObservedVm | undefined>;
  /**
   * Makes the vm and its boot disk, off unless the driver has no choice. It is either whole or absent after a crash.
   * A driver that may take long asks `interruption` for a signal, before it first waits.
   */
  createVm(tags: VmTags, boot: BootSpec, config: VmConfig, interruption: () => AbortSignal): Promise<void>;
  /** Starts it with this size and these devices. The disks exist already. */
  startVm(id: string, config: VmConfig): Promise<void>;
  /** Asks the guest to shut down, and forces it off after the timeout. */
  stopVm(id: string, timeoutMs: number): Promise<void>;
  /** Rejects if the vm could not be started at this size, so that it is not stopped in vain. */
  checkSize?(id: string, size: VmSize): Promise<void>;
  /** Lets a halted guest go on. Absent if none is ever seen halted. */
  resumeVm?(id: string): Promise<void>;
  /** Removes a vm that is off, with its boot disk. Its other disks stay. */
  removeVm(id: string, removal: Removal): Promise<void>;
  /** Works whether or not the vm runs, and never shrinks. */
  growBootDisk(id: string, bytes: number): Promise<void>;

  // These four change a running vm, or one that has `plugged`, and resolve once the change has been made.
  /** Also sets the limits of a disk that the vm has. */
  attachDisk(vmId: string, disk: DiskSpec): Promise<void>;
  detachDisk(vmId: string, diskId: string): Promise<void>;
  attachNic(vmId: string, nic: NicSpec): Promise<void>;
  detachNic(vmId: string, device: string): Promise<void>;
  /** Mends a vm that is `miswired`, without its guest noticing. */
  rewire?(vmId: string): Promise<void>;
  /** Names the other hosts that Networks span. It holds for every later call. */
  setPeers?(addresses: string[]): void;
  /** Runs the check once. Rejects with a reason that stays the same while the cause does. */
  checkReadiness(vmId: string, check: ReadinessCheck): Promise<void>;

  /** Resolves to undefined only if the disk is certainly not there. */
  observeDisk(id: string): Promise<ObservedDisk | undefined>;
  /** Makes the disk, or grows it to at least this size, attached or not. Never shrinks. */
  ensureDisk(disk: DiskSpec): Promise<void>;
  /** Rejects while a running vm has the disk. */
  removeDisk(id: string, removal: Removal): Promise<void>;

  /** Fetches and checks an image ahead of use, and resolves to its `sha256:` digest. Absent if images are not used. */
  fetchImage?(image: ImageSpec, onProgress: (progress: FetchProgress) => void, signal: AbortSignal): Promise<string>;
  /** Empties expired trash, and drops stored images that no vm, nothing in the trash and none of `keep` uses. */
  sweep(keep: ImageSpec[]): Promise<void>;
  openStream(vmId: string, target: StreamTarget): Promise<Duplex>;
  /** Resolves once all that was done so far would survive a crash. Absent if each call does so itself. */
  flush?(): Promise<void>;
  /** Lets go of the vms, which keep running. */
  close(): Promise<void>;
}
