// What each pool has and holds. The sums change in the same write as the placements, so they cannot be stale.
import { no, type Verdict, yes } from "../resources/conditions.ts";
import { type ResourceOf, type SpecOf, specOf } from "../resources/kind.ts";
import { SERVER_HOST } from "../resources/link.ts";
import { MIB } from "../resources/quantity.ts";
import { type MachineClass, MachinePool } from "../resources/registry.ts";
import type { VmSize } from "../resources/vm.ts";
import type { Site } from "../scheduler/constraints.ts";
import type { Budget } from "../scheduler/room.ts";
import { addAmounts } from "../store/derived.ts";
import { type Amounts, defineTally, type View } from "../store/view.ts";
import { recoveryVerdict } from "./hosts/recovery.ts";
import { silenceVerdict } from "./hosts/unknown.ts";
import { placementsOf } from "./indexes.ts";
import { Hosts, Machines, Strays } from "./tables.ts";

export type StoredPool = ResourceOf<typeof MachinePool>;

export const MILLICORES = 1000;

export function needsOf({ cpu, memory, resources }: SpecOf<typeof MachineClass>): Amounts {
  return { cpu: Math.round(cpu * MILLICORES), memory, machines: 1, ...resources };
}

export function vmSizeOf({ cpu = 0, memory = 0 }: Amounts): VmSize {
  return { cpus: Math.ceil(cpu / MILLICORES), memoryBytes: Math.ceil(memory / MIB) * MIB };
}

export function hostOf(pool: StoredPool): string {
  return pool.spec.host ?? SERVER_HOST;
}

export function hostTerm({ host, driver }: Site): string {
  return `${host}/${driver}`;
}

function entries(site: Required<Site>, amounts: Amounts): Array<[string, Amounts]> {
  return [
    [site.pool, amounts],
    [hostTerm(site), amounts],
  ];
}

const heldByMachines = defineTally(
  Machines,
  ({ internal }) =>
    internal?.placements?.flatMap((placement) => entries(placement, placement.holds ?? placement.size)) ?? [],
  placementsOf,
);
const heldByStrays = defineTally(Strays, (stray) => (stray.vm ? entries(stray, stray.vm.size ?? { machines: 1 }) : []));

/** By a pool's name, or by `hostTerm`. */
export function usedOn(view: View, term: string): Amounts {
  const held = view.sum(heldByMachines, term);
  return view.size(Strays) > 0 ? addAmounts(held, view.sum(heldByStrays, term)) : held;
}

function capsOf(cores: number | undefined, memory: number | undefined, machines?: number): Record<string, number> {
  const caps: Record<string, number> = {};
  if (cores !== undefined) caps.cpu = Math.round(cores * MILLICORES);
  if (memory !== undefined) caps.memory = memory;
  if (machines !== undefined) caps.machines = machines;
  return caps;
}

/** The pool's own limits, then what its host has. Pass one `hostUse` to pools that are filled together. */
export function budgetsOf(
  view: View,
  pool: StoredPool,
  hostUse = new Map<string, Budget["used"]>(),
): [Budget, ...Budget[]] {
  const { driver, limits, cpuOvercommit } = specOf(MachinePool, pool);
  const capacity = Object.assign(capsOf(limits.cpu, limits.memory, limits.machines), limits.resources);
  const own = { capacity, used: { ...usedOn(view, pool.metadata.name) } };
  const { cpus, memoryBytes } = view.get(Hosts, hostOf(pool))?.drivers[driver]?.capacity ?? {};
  if (cpus === undefined && memoryBytes === undefined) return [own];
  const term = hostTerm({ host: hostOf(pool), driver });
  const used = hostUse.get(term) ?? { ...usedOn(view, term) };
  hostUse.set(term, used);
  return [own, { capacity: capsOf(cpus && cpus * cpuOvercommit, memoryBytes), used }];
}

const SIMULATED = yes("Simulated", "simulated: its machines run nothing");
const SERVING = yes("HostReady");

export function poolVerdict(view: View, pool: StoredPool): Verdict {
  const { driver } = specOf(MachinePool, pool);
  const host = view.get(Hosts, hostOf(pool));
  if (!host) return no("HostAbsent", `host ${hostOf(pool)} has not reported`);
  const doubt = silenceVerdict(view, hostOf(pool)) ?? recoveryVerdict(view);
  if (doubt) return doubt;
  const health = host.drivers[driver];
  if (!health?.capacity) return no("DriverUnavailable", health?.problem ?? `its host has no ${driver} driver`);
  return driver === "simulated" ? SIMULATED : SERVING;
}
