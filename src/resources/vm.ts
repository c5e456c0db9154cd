// A machine is the record; a vm is what a driver runs for it. These types cross the link and reach the drivers.
// Those that a host sends to the server are schemas.

import * as z from "zod";
import type { SpecOf } from "./kind.ts";
import type { Image } from "./kinds/image.ts";
import type { hardware } from "./kinds/machine.ts";
import { hostNetworking } from "./networking.ts";

export type ImageSpec = SpecOf<typeof Image>;
export type Hardware = z.output<typeof hardware>;

/** Written on all that a driver makes, so that a server that has lost its store can tell what it is. */
export const tags = z.object({
  /** The uid of the object that it was made for. It names the vm or disk for life. */
  id: z.string(),
  namespace: z.string(),
  name: z.string(),
  pool: z.string(),
});
export type Tags = z.output<typeof tags>;

export const vmTags = tags.extend({
  placement: z.number().nonnegative(),
});
export type VmTags = z.output<typeof vmTags>;

export const vmSize = z.object({
  cpus: z.number().nonnegative(),
  memoryBytes: z.number().nonnegative(),
  /** The cloud's name for the size, where the class gives one. */
  flavor: z.string().optional(),
});
export type VmSize = z.output<typeof vmSize>;

export interface DiskLimits {
  iops?: number;
  /** Bytes a second. */
  throughput?: number;
}

export interface DiskSpec extends Tags {
  /** The attachment's name within the machine, which the guest sees as the serial. */
  device: string;
  bytes: number;
  /** These two are read when the disk is made. A folder goes by the name that its host gives it. */
  folder?: string;
  image?: ImageSpec;
  limits?: DiskLimits;
}

export const nicSpec = z.object({
  /** The attachment's name within the machine. */
  device: z.string(),
  /** Name of the NetworkInterface. */
  name: z.string(),
  mac: z.string(),
  ip: z.string(),
  /** Name of the Network, in the machine's namespace. */
  network: z.string(),
  cidr: z.string(),
  /** Only a real guest is told these. It has a `vni` on a private Network, and otherwise a `bridge`. */
  vni: z.int().optional(),
  bridge: z.string().optional(),
  vlan: z.int().optional(),
  mtu: z.int().optional(),
  /** A running guest keeps those that it started with. */
  gateway: z.string().optional(),
  dns: z.array(z.string()).optional(),
  /** Only a cloud is asked for one, and says so of a NIC while it has one. */
  publicIp: z.literal(true).optional(),
});
export type NicSpec = z.output<typeof nicSpec>;

/** An interface as a cloud has made it, which chooses the MAC address and the public one. */
export const vmAddress = z.object({
  name: z.string(),
  ip: z.string(),
  mac: z.string(),
  publicIp: z.string().optional(),
});
export type VmAddress = z.output<typeof vmAddress>;

export const foundVm = z.object({
  tags: vmTags,
  size: vmSize.optional(),
  nics: z.array(nicSpec),
  /** Set from the start of a move, after which another host may have a newer copy. */
  leaving: z.boolean().optional(),
});

/** What a vm is given once, when it is made. */
export interface BootSpec {
  image?: ImageSpec;
  publicKeys: string[];
  userData?: string;
  hostname?: string;
  /** Set if the image's disk is the vm's first volume, so that it has no boot disk. */
  fromVolume?: true;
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

/** What decides whether a vm can move from one host to another, and keep running meanwhile. */
export const platform = z.object({
  /** A guest can move live only between hosts that give it the same processor, which this names. */
  processor: z.string(),
  /** The machine types that it can run. Absent if it runs any. */
  machineTypes: z.array(z.string()).optional(),
  /** How many vms it sends and receives at a time. */
  mostCopies: z.int().positive(),
});
export type Platform = z.output<typeof platform>;

/** What a host has in all, before overcommit. What is absent has no limit. */
export const hostCapacity = z.object({
  cpus: z.number().nonnegative().optional(),
  memoryBytes: z.number().nonnegative().optional(),
  platform: platform.optional(),
  /** Absent if its guests have no real network. */
  networking: hostNetworking.optional(),
  architecture: z.string().optional(),
  /** The names of the folders that it offers for volumes. */
  folders: z.array(z.string()).optional(),
  /** Whether this is the driver that it gives pools which name none. */
  isDefault: z.boolean().optional(),
  shortOfDisk: z.boolean().optional(),
});
export type HostCapacity = z.output<typeof hostCapacity>;

export const fetchProgress = z.object({
  bytes: z.number().nonnegative(),
  totalBytes: z.number().nonnegative().optional(),
});
export type FetchProgress = z.output<typeof fetchProgress>;

/** A byte stream to a guest: its serial output so far, its live console, or one of its TCP ports. */
export type StreamTarget = { to: "logs" } | { to: "console" } | { to: "port"; port: number };

/** A vm as it is to be on the host that it moves to. */
export interface Arrival {
  tags: VmTags;
  config: VmConfig;
}

/** The two ends of a move, which the server joins. What passes between them is the driver's own business. */
export type MoveTarget = { to: "send"; placement: number } | ({ to: "receive" } & Arrival);
