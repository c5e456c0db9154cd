// What passes between the server and a host. The server never calls a driver: it sends these.

import type { Duplex } from "node:stream";
import * as z from "zod";
import { type ClusterOrder, clusterReport } from "./cluster-link.ts";
import { type DriftTerms, vmDrift } from "./drift.ts";
import { hardware } from "./kinds/machine.ts";
import { type ReadinessCheck, readinessReport } from "./readiness.ts";
import { type TrashOrder, trashItem, trashReport } from "./trash.ts";
import {
  type BootSpec,
  fetchProgress,
  foundVm,
  hostCapacity,
  type ImageSpec,
  type MoveTarget,
  type StreamTarget,
  tags,
  type VmConfig,
  type VmTags,
  vmAddress,
} from "./vm.ts";

/** The host of pools that name none. No agent can have this name. */
export const SERVER_HOST = "(server)";

/** All that a host needs to keep one vm as it should be, with every reference resolved. */
export interface VmAssignment {
  order: "keep";
  driver: string;
  tags: VmTags;
  /** Rises with each change. A report names the revision that it answers. */
  revision: number;
  /** Off also when this placement is not the one that may run. */
  power: "On" | "Off";
  shutdownTimeoutMs: number;
  config: VmConfig;
  readiness?: ReadinessCheck;
  /** Absent while something that it is made from is missing. */
  boot?: BootSpec;
  /** Ids of the vm and disks that are known to have been made. */
  existing: string[];
  /** Ids of those that may be made anew if they vanish. A fresh disk would hide the loss of any other. */
  disposable: string[];
  /** Absent while nothing is to count as drift. */
  drift?: DriftTerms;
  /** Set while the vm is copied to the placement with this number. Once it has been sent, only a new order runs it. */
  leaving?: { to: number; live: boolean };
}

/** Ends a machine. Absence from a list is never an order. */
export interface VmRemoval {
  order: "destroy";
  driver: string;
  tags: VmTags;
  revision: number;
  shutdownTimeoutMs: number;
  trash: boolean;
}

/** Removes a copy that has no right to run, with its disks and without a shutdown. A later placement's is left alone. */
export interface CopyRemoval {
  order: "discard";
  driver: string;
  tags: VmTags;
  disks: string[];
  trash: boolean;
  /** The copy is that of a move that was called off. One that has been given the right to run is left alone. */
  unfinished: boolean;
}

export type VmOrder = VmAssignment | VmRemoval | CopyRemoval;

export interface DiskRemoval {
  driver: string;
  id: string;
  trash: boolean;
}

export interface ImageAssignment {
  driver: string;
  name: string;
  /** Differs for each version of the Image. */
  version: string;
  spec: ImageSpec;
}

export interface Orders {
  /** A host ignores orders from an epoch older than the newest it has seen. */
  epoch: number;
  vms: VmOrder[];
  disks: DiskRemoval[];
  trash?: TrashOrder[];
  /** `forget` is for a cluster that has nothing left in the cloud. */
  clusters?: Array<ClusterOrder | { order: "forget"; driver: string; name: string }>;
  /** If present, the underlay addresses of all the other hosts that Networks span. */
  peers?: string[];
  /** If present, all the images that the host should have at hand. */
  images?: ImageAssignment[];
}

// What a host sends is declared as schemas, since it comes from another computer. A field that they lack is dropped.

const problem = z.object({
  reason: z.enum(["Lost", "Failed", "CrashLoop", "Drifted", "Waiting"]),
  message: z.string(),
  /** The pool cannot make the vm, though another may. */
  refused: z.literal(true).optional(),
});
export type Problem = z.output<typeof problem>;

/** `sent` is a promise: the other host has all of the vm on its disk, and this one will not run it unless ordered to. */
const moveReport = z.object({ stage: z.enum(["ready", "sent", "failed"]), message: z.string().optional() });
export type MoveReport = z.output<typeof moveReport>;

const vmReport = z.object({
  id: z.string(),
  revision: z.int(),
  /** Absent if the host could not even look, and then nothing is known of `bootId` either. */
  exists: z.boolean().optional(),
  /** Set while the vm runs, and different for each start. */
  bootId: z.string().optional(),
  /** The order has been carried out in full. */
  settled: z.boolean(),
  problem: problem.optional(),
  hardware: hardware.optional(),
  addresses: z.array(vmAddress).optional(),
  drift: vmDrift.optional(),
  /** Absent until the check has had an outcome. */
  readiness: readinessReport.optional(),
  /** Answers an order that has `leaving`. */
  move: moveReport.optional(),
  /** Answers a `destroy`: whether the vm is in the trash now. */
  trashed: z.boolean().optional(),
  /** Answers a `discard`, with the number of its placement. */
  discarded: z.number().optional(),
});
export type VmReport = z.output<typeof vmReport>;

/** Without a problem, the disk is gone. */
const diskReport = z.object({ id: z.string(), trashed: z.boolean().optional(), problem: z.string().optional() });
export type DiskReport = z.output<typeof diskReport>;

const imageReport = z.object({
  name: z.string(),
  version: z.string(),
  digest: z.string().optional(),
  progress: fetchProgress.optional(),
  problem: z.string().optional(),
});
export type ImageReport = z.output<typeof imageReport>;

const driverHealth = z.union([
  z.object({ capacity: hostCapacity, problem: z.undefined().optional() }),
  z.object({ capacity: z.undefined().optional(), problem: z.string() }),
]);
export type DriverHealth = z.output<typeof driverHealth>;

/** A vm that has appeared without an order, or, without `vm`, one that is there no more. */
const sighting = z.object({ driver: z.string(), id: z.string(), vm: foundVm.optional() });
export type Sighting = z.output<typeof sighting>;

export const report = z.object({
  vms: z.array(vmReport),
  disks: z.array(diskReport),
  images: z.array(imageReport),
  trash: z.array(trashReport).optional(),
  sightings: z.array(sighting).optional(),
  clusters: z.array(clusterReport).optional(),
  /** By driver, now and then. */
  health: z.record(z.string(), driverHealth).optional(),
});
export type Report = z.output<typeof report>;

/** What a host has, which it says before it is given any work. */
export const hello = z.object({
  drivers: z.array(
    z.object({
      name: z.string(),
      health: driverHealth,
      vms: z.array(foundVm),
      disks: z.array(tags),
      /** Oldest first. */
      trash: z.array(trashItem).optional(),
    }),
  ),
});
export type Hello = z.output<typeof hello>;

/** A host, as the server sees it. */
export interface HostEnd {
  send(orders: Orders): void;
  openStream(driver: string, vmId: string, target: StreamTarget | MoveTarget): Promise<Duplex>;
}

/** The server, as a host sees it. */
export interface ServerEnd {
  send(report: Report): void;
}
