// What each pool has and holds. The sums change in the same write as the placements, so they cannot be stale.

import { no, type Verdict, yes } from "../resources/conditions.ts";
import { type ResourceOf, type SpecOf, specOf } from "../resources/kind.ts";
import { QEMU_DRIVER } from "../resources/kinds/machine-pool.ts";
import { SERVER_HOST } from "../resources/link.ts";
import { MIB } from "../resources/quantity.ts";
import { type MachineClass, MachinePool } from "../resources/registry.ts";
import type { HostCapacity, VmSize } from "../resources/vm.ts";
import { rememberRecent } from "../runtime/memo.ts";
import type { Site } from "../scheduler/constraints.ts";
import type { Budget } from "../scheduler/room.ts";
import { addAmounts } from "../store/derived.ts";
import { type Amounts, type Change, defineIndex, defineTally, type View } from "../store/view.ts";
import { cloudPoolVerdict } from "./cloud/verdicts.ts";
import { recoveryVerdict } from "./hosts/recovery.ts";
import { silenceVerdict } from "./hosts/unknown.ts";
import { type Disk, Hosts, Machines, type Placement, type StoredMachine, Strays, Volumes } from "./tables.ts";

export type StoredPool = ResourceOf<typeof MachinePool> & {
  /** The server that a QEMU pool without a host is bound to, among several. */
  internal?: { host?: string };
};

export const MILLICORES = 1000;

const needsOfClass = rememberRecent(
  ({ cpu, memory, resources }: SpecOf<typeof MachineClass>): Amounts => ({
    cpu: Math.round(cpu * MILLICORES),
    memory,
    machines: 1,
    ...resources,
  }),
);

/** Volumes hold their own room, so the only disk here is the boot disk's. */
export function needsOf(machineClass: SpecOf<typeof MachineClass>, bootDiskBytes?: number): Amounts {
  return bootDiskBytes ? { ...needsOfClass(machineClass), disk: bootDiskBytes } : needsOfClass(machineClass);
}

export const vmSizeOf = rememberRecent(
  ({ cpu = 0, memory = 0 }: Amounts): VmSize => ({
    cpus: Math.ceil(cpu / MILLICORES),
    memoryBytes: Math.ceil(memory / MIB) * MIB,
  }),
);

export function hostOf(pool: StoredPool): string {
  return pool.spec.host ?? pool.internal?.host ?? SERVER_HOST;
}

/** Empty while a pool that names none has yet to hear from its host. */
export function driverOf(pool: StoredPool): string {
  return specOf(MachinePool, pool).driver ?? pool.status.driver ?? "";
}

/** Changes whenever the pool's host or driver may have. */
export function driverStamp(pool: StoredPool): unknown {
  return pool.status.driver ?? pool.spec;
}

/** A pool that names no driver gets its host's, and keeps it for as long as it holds anything. */
export function suppliedDriver(view: View, pool: StoredPool): string | undefined {
  if (pool.spec.driver !== undefined) return undefined;
  const host = view.get(Hosts, hostOf(pool));
  const { machines, disk } = usedOn(view, pool.metadata.name);
  if (!host || (pool.status.driver && (machines || disk))) return pool.status.driver;
  return Object.keys(host.drivers).find((name) => host.drivers[name]?.capacity?.isDefault) ?? QEMU_DRIVER;
}

const joinedTerm = rememberRecent((host: string, driver: string): string => `${host}/${driver}`);

export function hostTerm({ host, driver }: Site): string {
  return joinedTerm(host, driver);
}

export const poolsByHost = defineIndex(
  MachinePool,
  (pool) => [hostOf(pool), `${hostOf(pool)}/${driverOf(pool)}`],
  driverStamp,
);

function reportedAt(view: View, { host, driver }: Site): HostCapacity {
  return view.get(Hosts, host)?.drivers[driver]?.capacity ?? {};
}

function reportedFor(view: View, pool: StoredPool): HostCapacity {
  return reportedAt(view, { host: hostOf(pool), driver: driverOf(pool) });
}

function hasCaps({ cpus, memoryBytes }: HostCapacity): boolean {
  return cpus !== undefined || memoryBytes !== undefined;
}

/** The pools whose room changes with this one's: itself, or all of its host if that has only so much. */
export function poolsSharingWith(view: View, site: Required<Site>): string[] {
  return hasCaps(reportedAt(view, site)) ? [...view.keys(poolsByHost, hostTerm(site))] : [site.pool];
}

export function architectureOf(view: View, pool: StoredPool): string {
  return specOf(MachinePool, pool).architecture ?? reportedFor(view, pool).architecture ?? "amd64";
}

export function isShortOfDisk(view: View, pool: StoredPool): boolean {
  return reportedFor(view, pool).shortOfDisk === true;
}

/** The placements before and after, if they differ or another of them has the right to run. */
export function changedPlacements({ before, after }: Change<StoredMachine>): readonly Placement[] | undefined {
  if ((before && holdingOf(before)) === (after && holdingOf(after))) return undefined;
  const old = before?.internal?.placements;
  const present = after?.internal?.placements;
  return old && present ? old.concat(present) : (old ?? present);
}

export function entriesAt(site: Required<Site>, amounts: Amounts): Array<[string, Amounts]> {
  return [
    [site.pool, amounts],
    [hostTerm(site), amounts],
  ];
}

export function volumeBytesOf({ internal }: StoredMachine): number {
  return internal?.wanted?.order === "keep"
    ? internal.wanted.config.disks.reduce((sum, { bytes }) => sum + bytes, 0)
    : 0;
}

function holdingOf({ internal }: StoredMachine): unknown {
  return (internal?.placements?.length ?? 0) > 1 ? internal : internal?.placements;
}

/** A volume counts where it is. The other end of a move has a copy of each, which the placement holds room for. */
function heldBy(machine: StoredMachine, { number, holds, size }: Placement): Amounts {
  const { mayRun, placements = [] } = machine.internal ?? {};
  const copies = number === mayRun || placements.length === 1 ? 0 : volumeBytesOf(machine);
  return copies > 0 ? addAmounts(holds ?? size, { disk: copies }) : (holds ?? size);
}

const heldByMachines = defineTally(
  Machines,
  (machine) => {
    const entries: Array<[string, Amounts]> = [];
    for (const placement of machine.internal?.placements ?? [])
      entries.push(...entriesAt(placement, heldBy(machine, placement)));
    return entries;
  },
  holdingOf,
);

export function grantedBytes(disk: Disk | undefined): number {
  return Math.max(disk?.bytes ?? 0, disk?.granted ?? 0);
}

const heldByVolumes = defineTally(
  Volumes,
  ({ internal }) => (internal?.disk ? [[internal.disk.pool, { disk: grantedBytes(internal.disk) }]] : []),
  ({ internal }) => internal?.disk,
);
const heldByStrays = defineTally(Strays, (stray) =>
  stray.vm ? entriesAt(stray, stray.vm.size ?? { machines: 1 }) : [],
);

/** By a pool's name, or by `hostTerm`. */
function usedOn(view: View, term: string): Amounts {
  const { disk } = view.sum(heldByVolumes, term);
  const byMachines = view.sum(heldByMachines, term);
  const held = disk ? { ...byMachines, disk: disk + (byMachines.disk ?? 0) } : byMachines;
  return view.size(Strays) > 0 ? addAmounts(held, view.sum(heldByStrays, term)) : held;
}

function capsOf(cores: number | undefined, memory: number | undefined, machines?: number): Record<string, number> {
  const caps: Record<string, number> = {};
  if (cores !== undefined) caps.cpu = Math.round(cores * MILLICORES);
  if (memory !== undefined) caps.memory = memory;
  if (machines !== undefined) caps.machines = machines;
  return caps;
}

/** The pool's own limits, then what its host has. */
export function budgetsOf(view: View, pool: StoredPool): [Budget, ...Budget[]] {
  const driver = driverOf(pool);
  const { limits, cpuOvercommit } = specOf(MachinePool, pool);
  const capacity = Object.assign(capsOf(limits.cpu, limits.memory, limits.machines), limits.resources);
  if (limits.disk !== undefined) capacity.disk = limits.disk;
  const own = { capacity, used: { ...usedOn(view, pool.metadata.name) } };
  const reported = reportedFor(view, pool);
  if (!hasCaps(reported)) return [own];
  const { cpus, memoryBytes } = reported;
  const term = hostTerm({ host: hostOf(pool), driver });
  const used = { ...usedOn(view, term) };
  return [own, { capacity: capsOf(cpus && cpus * cpuOvercommit, memoryBytes), used }];
}

const SIMULATED = yes("Simulated", "simulated: its machines run nothing");
const SERVING = yes("HostReady");

export function poolVerdict(view: View, pool: StoredPool): Verdict {
  const driver = driverOf(pool);
  const host = view.get(Hosts, hostOf(pool));
  if (!host) return no("HostAbsent", `host ${hostOf(pool)} has not reported`);
  const doubt = silenceVerdict(view, hostOf(pool)) ?? recoveryVerdict(view);
  if (doubt) return doubt;
  if (pool.spec.cluster) return cloudPoolVerdict(view, pool);
  if (!driver) return no("HostAbsent", `host ${hostOf(pool)} has yet to supply a driver`);
  const health = host.drivers[driver];
  if (!health?.capacity) return no("DriverUnavailable", health?.problem ?? `its host has no ${driver} driver`);
  return driver === "simulated" ? SIMULATED : SERVING;
}
