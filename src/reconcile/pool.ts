// Keeps each pool's status: whether it can take machines, how much it holds, and how many more fit.

import { withCondition, withReady, withStatus, yes } from "../resources/conditions.ts";
import { type ResourceOf, specOf } from "../resources/kind.ts";
import { DISK_PRESSURE } from "../resources/kinds/machine-pool.ts";
import type { DriverHealth } from "../resources/link.ts";
import { conditionOf } from "../resources/object.ts";
import { formatBytes } from "../resources/quantity.ts";
import { MachineClass, MachinePool } from "../resources/registry.ts";
import { type Budget, roomFor } from "../scheduler/room.ts";
import { recordEvent, warning } from "../store/events.ts";
import type { Amounts, Draft, View } from "../store/view.ts";
import {
  architectureOf,
  budgetsOf,
  changedPlacements,
  hostOf,
  isShortOfDisk,
  MILLICORES,
  needsOf,
  poolsByHost,
  poolsSharingWith,
  poolVerdict,
  type StoredPool,
  suppliedDriver,
} from "./capacity.ts";
import { Clusters, poolsByCluster } from "./cloud/tables.ts";
import { type Controller, isDeleting, isRedeclared, ownKeyIfRedeclared, unhurried, watch } from "./controller.ts";
import { changedDiskPools } from "./disk-room.ts";
import { watchHold } from "./hosts/recovery.ts";
import { Hosts, Machines, Strays, Volumes } from "./tables.ts";

type Shown = StoredPool["status"]["resources"];

const SHORT_OF_DISK = yes("HostShortOfDisk", "its host is short of disk, so it takes no more machines or volumes");

function shown({ cpu, memory, disk, machines, ...extended }: Amounts): Partial<Shown> {
  return {
    cpu: cpu === undefined ? undefined : cpu / MILLICORES,
    memory: memory === undefined ? undefined : formatBytes(memory),
    disk: disk === undefined ? undefined : formatBytes(disk),
    machines,
    extended: Object.keys(extended).length > 0 ? extended : undefined,
  };
}

function tightestCaps([own, ...shared]: [Budget, ...Budget[]]): Amounts {
  const caps = { ...own.capacity };
  for (const { capacity } of shared) {
    for (const [name, most] of Object.entries(capacity)) caps[name] = Math.min(most, caps[name] ?? most);
  }
  return caps;
}

/** Every pool stores a number for each, so there has to be an end to them. */
const MOST_CLASSES = 100;

function* countedClasses(view: View): Iterable<ResourceOf<typeof MachineClass>> {
  let left = MOST_CLASSES;
  for (const machineClass of view.all(MachineClass)) {
    if (left-- === 0) return;
    yield machineClass;
  }
}

/** By class, leaving out those of which any number fit. */
function fitsIn(view: View, pool: StoredPool, budgets: Budget[]): Record<string, number> | undefined {
  const fits: Array<[string, number]> = [];
  const [architecture, isShort] = [architectureOf(view, pool), isShortOfDisk(view, pool)];
  for (const machineClass of countedClasses(view)) {
    const spec = specOf(MachineClass, machineClass);
    const suits = !isShort && (spec.architecture ?? architecture) === architecture;
    const count = suits ? roomFor(needsOf(spec), budgets).count : 0;
    if (Number.isFinite(count)) fits.push([machineClass.metadata.name, count]);
  }
  return fits.length > 0 ? Object.fromEntries(fits) : undefined;
}

function counted(view: View, pool: StoredPool): StoredPool {
  const budgets = budgetsOf(view, pool);
  const [own, host] = budgets;
  // For the host's room alone, whatever extended resources the pool offers count as endless.
  const offered = Object.keys(specOf(MachinePool, pool).limits.resources);
  const endless = { capacity: Object.fromEntries(offered.map((name) => [name, Number.POSITIVE_INFINITY])), used: {} };
  return withStatus(pool, {
    resources: shown({ cpu: 0, memory: 0, machines: 0, ...own.used }) as Shown,
    capacity: shown(tightestCaps(budgets)),
    fits: fitsIn(view, pool, budgets),
    host: host && { capacity: shown(host.capacity), fits: fitsIn(view, pool, [endless, host]) },
  });
}

/** Writes only if it differs from what the host said before. */
export function recordHealth(draft: Draft, name: string, driver: string, health: DriverHealth): void {
  const host = draft.get(Hosts, name);
  if (host && Object.hasOwn(host.drivers, driver))
    draft.put({ ...host, drivers: { ...host.drivers, [driver]: health } });
}

function allPools(view: View): string[] {
  return Array.from(view.all(MachinePool), ({ metadata }) => metadata.name);
}

export const poolController: Controller = {
  name: "pool",
  watches: [
    watch(MachinePool, ownKeyIfRedeclared),
    watchHold(MachinePool),
    watch(MachineClass, (change, view) => {
      const counts = !change.after || [...countedClasses(view)].some(({ metadata }) => metadata.name === change.key);
      return counts && isRedeclared(change) ? allPools(view) : undefined;
    }),
    watch(Clusters, ({ key }, view) => view.keys(poolsByCluster, key)),
    watch(Hosts, ({ key }, view) => view.keys(poolsByHost, key)),
    unhurried(
      watch(Machines, (change, view) => changedPlacements(change)?.flatMap((site) => poolsSharingWith(view, site))),
    ),
    unhurried(watch(Volumes, changedDiskPools)),
    watch(Strays, ({ before, after }, view) => {
      const stray = before ?? after;
      return stray && poolsSharingWith(view, stray);
    }),
  ],
  reconcile(draft, key, { clock }) {
    const declared = draft.get(MachinePool, key);
    if (!declared) return;
    const driver = suppliedDriver(draft, declared);
    const stored = driver === declared.status.driver ? declared : withStatus(declared, { driver });
    const isShort = isShortOfDisk(draft, stored);
    const pool = withCondition(counted(draft, stored), DISK_PRESSURE, isShort ? SHORT_OF_DISK : undefined, clock);
    draft.put(isDeleting(pool) ? pool : withReady(pool, poolVerdict(draft, pool), clock));
    if (isShort && !conditionOf(stored, DISK_PRESSURE))
      recordEvent(draft, clock, pool, warning(DISK_PRESSURE, `host ${hostOf(pool)} is short of disk`));
  },
};
