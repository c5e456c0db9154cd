// What the controllers keep for themselves: `internal` parts of objects, which the API never shows, and records.

import { type Stored, withParts } from "../resources/copies.ts";
import type { MoveWay, Obstacle } from "../resources/drain.ts";
import type { ResourceOf } from "../resources/kind.ts";
import type { CopyRemoval, DriverHealth, VmReport } from "../resources/link.ts";
import type { ReadinessCheck } from "../resources/readiness.ts";
import { defineTable, type Row } from "../resources/records.ts";
import type { Image, Machine, NetworkInterface, Volume } from "../resources/registry.ts";
import type { NicSpec, VmConfig } from "../resources/vm.ts";
import type { Site } from "../scheduler/constraints.ts";
import type { Amounts } from "../store/view.ts";

/** Room on a pool, and the vm that uses it. */
export interface Placement extends Required<Site> {
  number: number;
  /** The machine's uid, unless it took over a vm that was already there or has started afresh. */
  vmId: string;
  /** The size that the vm has been granted. */
  size: Amounts;
  /** Set during a resize, while the vm may still have an earlier size: the most of each that it could be using. */
  holds?: Amounts;
}

/** What the host is asked for. */
export type Wanted = { revision: number; shutdownTimeoutMs: number } & (
  | {
      order: "keep";
      power: "On" | "Off";
      config: VmConfig;
      bootDigest?: string;
      disposable: string[];
      readiness?: ReadinessCheck;
    }
  | { order: "destroy"; trash: boolean }
);

/** Set from the first write of a move until the new host has claimed the vm. */
export interface Move {
  /** The pool that it leaves. */
  from: string;
  /** The number of the new placement. */
  to: number;
  way: MoveWay;
  progress?: { bytes: number; at: number };
}

export interface Eviction {
  reason: Obstacle;
  message: string;
  /** Whether it may be restarted when its turn comes. */
  restarts?: boolean;
}

export interface MachineInternal {
  /** Set while the machine waits only for the scheduler. `refused` once that has found no pool. */
  request?: {
    needs: Amounts;
    volumes: Site[];
    bridges?: string[];
    /** Why each pool that has refused it did so. */
    refusals?: Record<string, string>;
    folders?: string[];
    /** The image of the volume that it boots. */
    rootImage?: string;
    /** Of the volumes that have no disk yet. */
    volumeBytes?: number;
    refused?: true;
    /** Where room is being kept for it. */
    reserved?: Array<Required<Site>>;
  };
  placements?: Placement[];
  /** The number of the one placement that may run. */
  mayRun?: number;
  /** The highest number that a placement has had, once there has been more than one. None is used twice. */
  lastPlacement?: number;
  move?: Move;
  /** Set while the machine has to leave its pool and cannot yet. */
  eviction?: Eviction;
  /** How many moves have failed in a row, the last of them towards `host`. The next waits `until` then. */
  setback?: { count: number; until: number; message: string; host: string };
  /** Set while its pool has no room for the size that its class now has. */
  outgrown?: true;
  wanted?: Wanted;
  observed?: Omit<VmReport, "id" | "exists" | "hardware">;
  /** Set once the vm has been made, with the digest of what it was made from, if that is known. */
  made?: { bootDigest?: string; takenOver?: true };
}

export type StoredMachine = ResourceOf<typeof Machine> & { internal?: MachineInternal };
export const Machines = defineTable<StoredMachine>("Machine");

export interface Disk extends Required<Site> {
  id: string;
  /** Its size when last seen. Absent until it has been made. */
  bytes?: number;
  /** The size that its pool has room for, until it is seen to have that. */
  granted?: number;
  /** In a cloud, the vm that it was first meant for. If that is refused, the disk is still empty. */
  madeFor?: string;
}

export type StoredVolume = ResourceOf<typeof Volume> & {
  internal?: {
    disk?: Disk;
    /** The pool that has no room to make or grow its disk. */
    crampedOn?: string;
    /** Whether its machine was disposable when it last declared the volume. Only then is the trash skipped. */
    disposable?: boolean;
    /** Why the host could not remove the disk. */
    problem?: string;
  };
};
export const Volumes = defineTable<StoredVolume>("Volume");

export type StoredInterface = ResourceOf<typeof NetworkInterface>;

export type StoredImage = ResourceOf<typeof Image> & {
  internal?: {
    reportedVersion?: string;
    /** The host whose digest the status shows. */
    holder?: string;
    failures?: Array<{ host: string; problem: string }>;
  };
};
export const Images = defineTable<StoredImage>("Image");

/** A host that has reported, and what its drivers can do. */
export interface Host extends Row {
  kind: "Host";
  drivers: Record<string, DriverHealth>;
  /** `Silent` past the grace period. `Lost` after six of them, unless so many are silent that the fault may be ours. */
  silence?: "Silent" | "Lost";
  /** The operator has vouched that nothing runs there. It holds until the host reports again. */
  fenced?: true;
  /** Of the data folder that has its guests. */
  identity?: string;
  connectedAt?: string;
  /** The store was lost or restored, and the host has not reported since. */
  unheard?: true;
}
export const Hosts = defineTable<Host>("Host");

/** Something on a host that the store does not know. It is left alone until an object of its name takes it over. */
export interface Stray extends Row, Required<Site> {
  kind: "Stray";
  /** The id of the object that may take it over. */
  heir: string;
  id: string;
  vm?: { placement: number; size?: Amounts };
  nic?: NicSpec & { namespace: string };
  /** Set for an interface whose vm does not run. */
  off?: true;
}
export const Strays = defineTable<Stray>("Stray");

export function strayOf(heir: string, { id, host, driver, pool }: Required<Site> & { id: string }): Stray {
  return { kind: "Stray", metadata: { name: `${host}/${id}/${heir}` }, heir, id, host, driver, pool };
}

/** A copy that a host has yet to remove. */
export interface Leftover extends Row {
  kind: "Leftover";
  host: string;
  removal: CopyRemoval;
  /** The uid of the machine, while this is its only copy that a host has claimed. No order goes out until then. */
  keptFor?: string;
}
export const Leftovers = defineTable<Leftover>("Leftover");

export function activePlacement({ internal }: StoredMachine): Placement | undefined {
  if (!internal?.placements) return undefined;
  for (const placement of internal.placements) if (placement.number === internal.mayRun) return placement;
  return undefined;
}

export function withInternal<T extends Stored>(object: T, fields: Partial<T["internal"]>): T {
  return withParts(object, object.metadata, object.status, { ...object.internal, ...fields });
}
