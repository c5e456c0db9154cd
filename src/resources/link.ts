// What passes between the server and a host. The server never calls a driver: it sends these.
import type { Duplex } from "node:stream";
import type {
  BootSpec,
  FetchProgress,
  Hardware,
  HostCapacity,
  ImageSpec,
  NicSpec,
  StreamTarget,
  Tags,
  VmConfig,
  VmSize,
  VmTags,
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
  /** Absent while something that it is made from is missing. */
  boot?: BootSpec;
  /** Ids of the vm and disks that are known to have been made. */
  existing: string[];
  /** Ids of those that may be made anew if they vanish. A fresh disk would hide the loss of any other. */
  disposable: string[];
}

/** The only way that a vm is ever destroyed. Absence from a list is never an order. */
export interface VmRemoval {
  order: "destroy";
  driver: string;
  tags: VmTags;
  revision: number;
  shutdownTimeoutMs: number;
  trash: boolean;
}

export type VmOrder = VmAssignment | VmRemoval;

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
  /** If present, all the images that the host should have at hand. */
  images?: ImageAssignment[];
}

export interface Problem {
  reason: "Lost" | "Failed" | "CrashLoop" | "Waiting";
  message: string;
}

export interface VmReport {
  id: string;
  revision: number;
  /** Absent if the host could not even look, and then nothing is known of `bootId` either. */
  exists?: boolean;
  /** Set while the vm runs, and different for each start. */
  bootId?: string;
  /** The order has been carried out in full. */
  settled: boolean;
  problem?: Problem;
  hardware?: Hardware;
}

/** Without a problem, the disk is gone. */
export interface DiskReport {
  id: string;
  problem?: string;
}

export interface ImageReport {
  name: string;
  version: string;
  digest?: string;
  progress?: FetchProgress;
  problem?: string;
}

export interface Report {
  vms: VmReport[];
  disks: DiskReport[];
  images: ImageReport[];
}

export type DriverHealth = { capacity: HostCapacity; problem?: undefined } | { capacity?: undefined; problem: string };

/** What a host has, which it says before it is given any work. */
export interface Hello {
  drivers: Array<{
    name: string;
    health: DriverHealth;
    vms: Array<{ tags: VmTags; size?: VmSize; nics: NicSpec[] }>;
    disks: Tags[];
  }>;
}

/** A host, as the server sees it. */
export interface HostEnd {
  send(orders: Orders): void;
  openStream(driver: string, vmId: string, target: StreamTarget): Promise<Duplex>;
}

/** The server, as a host sees it. */
export interface ServerEnd {
  send(report: Report): void;
}
