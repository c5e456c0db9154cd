// A machine is the record; a vm is what a driver runs for it. These types cross the link and reach the drivers.
import type * as z from "zod";
import type { SpecOf } from "./kind.ts";
import type { Image } from "./kinds/image.ts";
import type { hardware } from "./kinds/machine.ts";

export type ImageSpec = SpecOf<typeof Image>;
export type Hardware = z.output<typeof hardware>;

/** Written on all that a driver makes, so that a server that has lost its store can tell what it is. */
export interface Tags {
  /** The uid of the object that it was made for. It names the vm or disk for life. */
  id: string;
  namespace: string;
  name: string;
  pool: string;
}

export interface VmTags extends Tags {
  placement: number;
}

export interface VmSize {
  cpus: number;
  memoryBytes: number;
}

export interface DiskSpec extends Tags {
  /** The attachment's name within the machine, which the guest sees as the serial. */
  device: string;
  bytes: number;
}

export interface NicSpec {
  /** The attachment's name within the machine. */
  device: string;
  /** Name of the NetworkInterface. */
  name: string;
  mac: string;
  ip: string;
  /** Name of the Network, in the machine's namespace. */
  network: string;
  cidr: string;
}

/** What a vm is given once, when it is made. */
export interface BootSpec {
  image?: ImageSpec;
  publicKeys: string[];
  userData?: string;
}

/** What a vm should be like from now on. */
export interface VmConfig {
  size: VmSize;
  /** Whether the guest may reach the outside. Like the size, it is fixed while the vm runs. */
  egress: boolean;
  bootDiskBytes?: number;
  disks: DiskSpec[];
  nics: NicSpec[];
}

/** What a host has in all, before overcommit. What is absent has no limit. */
export interface HostCapacity {
  cpus?: number;
  memoryBytes?: number;
}

export interface FetchProgress {
  bytes: number;
  totalBytes?: number;
}

/** A byte stream to a guest: its serial output so far, its live console, or one of its TCP ports. */
export type StreamTarget = { to: "logs" } | { to: "console" } | { to: "port"; port: number };
