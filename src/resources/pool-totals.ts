// What pools have together. Pools that share a host cannot together have more than that host has.

import { addToGroup } from "../runtime/groups.ts";
import { getOwn } from "../runtime/own.ts";
import type { ResourceOf } from "./kind.ts";
import { formatBytes, parseBytes } from "./quantity.ts";
import type { MachinePool } from "./registry.ts";

export type Pool = ResourceOf<typeof MachinePool>;
type Counters = Pool["status"]["capacity"];
export type PoolCounters = Pick<Pool["status"], "capacity" | "fits"> & { resources?: Counters };
export type Amount = "cpu" | "memory" | "disk" | "machines";

const ENDLESS = Number.POSITIVE_INFINITY;

function sum(amounts: number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}

function finite(amount: number): number | undefined {
  return Number.isFinite(amount) ? Math.round(amount * 1000) / 1000 : undefined;
}

function byName(maps: Array<object | undefined>, total: (name: string) => number): Record<string, number> {
  const names = new Set(maps.flatMap((map) => Object.keys(map ?? {})));
  return Object.fromEntries([...names].map((name) => [name, total(name)]).filter(([, each]) => each !== ENDLESS));
}

export function amountIn(counters: Counters, name: Amount): number | undefined {
  const amount = counters?.[name];
  return typeof amount === "string" ? parseBytes(amount) : amount;
}

function totalled(all: Counters[], total: (name: Amount) => number): Counters {
  const bytes = (name: "memory" | "disk"): string | undefined =>
    Number.isFinite(total(name)) ? formatBytes(total(name)) : undefined;
  const extended = all.map((counters) => counters?.extended);
  return {
    cpu: finite(total("cpu")),
    memory: bytes("memory"),
    disk: all.some((counters) => counters?.disk) ? bytes("disk") : undefined,
    machines: finite(total("machines")),
    extended: byName(extended, (name) => sum(extended.map((map) => getOwn(map, name) ?? 0))),
  };
}

export function countersOf(pools: Pool[]): PoolCounters {
  const hosts = new Map<string, Pool["status"][]>();
  for (const { spec, status } of pools) {
    const key = `${spec.host}/${spec.driver?.toLowerCase() ?? status.driver}`;
    addToGroup(hosts, key, status);
  }
  const capped = (read: (part?: Pool["status"]["host"]) => number | undefined): number =>
    sum(
      [...hosts.values()].map((sharing) =>
        Math.min(
          sum(sharing.map((status) => read(status) ?? ENDLESS)),
          sharing.reduce((most, { host }) => Math.max(most, read(host) ?? ENDLESS), 0),
        ),
      ),
    );
  const used = pools.map(({ status }) => status.resources);
  return {
    resources: totalled(used, (name) => sum(used.map((counters) => amountIn(counters, name) ?? 0))),
    capacity: totalled(
      pools.map(({ status }) => status.capacity),
      (name) => capped((part) => amountIn(part?.capacity, name)),
    ),
    fits: byName(
      pools.map(({ status }) => status.fits),
      (name) => capped((part) => getOwn(part?.fits, name)),
    ),
  };
}
