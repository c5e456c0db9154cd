// Where QEMU pools without a host live. Among several servers, SERVER_HOST is whichever one leads; but a guest is in
// one server's folder, so each server is also a host of its own, and such a pool is bound to one of those for life.

import { QEMU_DRIVER } from "../../resources/kinds/machine-pool.ts";
import type { Resource } from "../../resources/object.ts";
import { defineTable, type Row } from "../../resources/records.ts";
import { MachinePool } from "../../resources/registry.ts";
import type { Draft, View } from "../../store/view.ts";
import { driverOf, type StoredPool, suppliedDriver } from "../capacity.ts";
import { machinesByPool } from "../indexes.ts";
import { Hosts, Strays, Volumes, withInternal } from "../tables.ts";
import { awaitHostOf, judgeAgain } from "./recovery.ts";
import { isServersHost } from "./server-hosts.ts";

/** Where new pools are bound to. A server on its own has none. */
export interface Home extends Row {
  kind: "Home";
  /** The host that has such pools already, or else the leader's. */
  host: string;
  /** The leader's, for when that one has been fenced. */
  fallback: string;
  /** What servers remember of pools from before the store was lost. */
  earlier: Bindings;
}
export const Homes = defineTable<Home>("Home");

export type Bindings = Array<[pool: string, host: string]>;

export function needsHome(view: View, pool: StoredPool): boolean {
  return pool.spec.host === undefined && (driverOf(pool) || suppliedDriver(view, pool)) === QEMU_DRIVER;
}

/** After a lost store, a pool belongs where its guests are, even if that server has yet to report. */
function earlierHostOf(view: View, home: Home, name: string): string | undefined {
  const stray = [...view.all(Strays)].find(
    ({ pool, driver, host }) => pool === name && driver === QEMU_DRIVER && isServersHost(view.get(Hosts, host)),
  );
  return [stray?.host, new Map(home.earlier).get(name)].find((host) => host && !view.get(Hosts, host)?.fenced);
}

function withHome(view: View, pool: StoredPool): StoredPool {
  const home = needsHome(view, pool) && view.get(Homes, QEMU_DRIVER);
  if (!home) return pool;
  const usual = view.get(Hosts, home.host)?.fenced ? home.fallback : home.host;
  return withInternal(pool, { host: earlierHostOf(view, home, pool.metadata.name) ?? usual });
}

/** Stores an object that has just been made. */
export function putNew(draft: Draft, object: Resource): Resource {
  if (object.kind !== MachinePool.kind) return draft.put(object);
  const pool = draft.put(withHome(draft, object as StoredPool));
  awaitHostOf(draft, pool);
  return pool;
}

/** Indexes take a pool's host to be for life. */
export function bind(draft: Draft, pool: StoredPool, host: string | undefined): void {
  draft.delete(pool);
  draft.put(withInternal(pool, { host }));
}

/** For the first hello of another server to a store that was lost. A pool that has been used since stays where it is. */
export function rebindPools(draft: Draft, teller: string, remembered: Bindings): void {
  const known = draft.get(Homes, QEMU_DRIVER);
  if (!known || !isServersHost(draft.get(Hosts, teller))) return;
  const home = draft.put({ ...known, earlier: [...new Map([...remembered, ...known.earlier])] });
  const withDisks = new Set(Array.from(draft.all(Volumes), ({ status }) => status.pool));
  for (const pool of [...draft.all(MachinePool)] as StoredPool[]) {
    const { name } = pool.metadata;
    if (!pool.internal?.host || withDisks.has(name) || draft.count(machinesByPool, name) > 0) continue;
    const host = earlierHostOf(draft, home, name);
    if (!host || host === pool.internal.host) continue;
    bind(draft, pool, host);
    judgeAgain(draft);
  }
}
