// Where QEMU pools without a host live. Among several servers, SERVER_HOST is whichever one leads; but a guest is in
// one server's folder, so each server is also a host of its own, and such a pool is bound to one of those for life.

import { QEMU_DRIVER } from "../../resources/kinds/machine-pool.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import type { Resource } from "../../resources/object.ts";
import { defineTable, type Row } from "../../resources/records.ts";
import { MachinePool } from "../../resources/registry.ts";
import type { Draft, View } from "../../store/view.ts";
import { driverOf, hostOf, poolsByHost, type StoredPool, suppliedDriver } from "../capacity.ts";
import { machinesByPool } from "../indexes.ts";
import { Hosts, Images, Leftovers, Machines, Strays, Volumes, withInternal } from "../tables.ts";
import { TrashEntries } from "../trash/entries.ts";
import { awaitHostOf, judgeAgain } from "./recovery.ts";
import { hostNameOfServer, isServersHost } from "./server-hosts.ts";

/** Where new pools are bound to. A server on its own has none. */
interface Home extends Row {
  kind: "Home";
  /** The host that has such pools already, or else the leader's. */
  host: string;
  /** The leader's, for when that one has been fenced. */
  fallback: string;
  /** What servers remember of pools from before the store was lost. */
  earlier: Bindings;
}
const Homes = defineTable<Home>("Home");

export type Bindings = Array<[pool: string, host: string]>;

function needsHome(view: View, pool: StoredPool): boolean {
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
function bind(draft: Draft, pool: StoredPool, host: string | undefined): void {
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

/** Every part of a row that says where a vm or a disk is has a `host`, beside its driver. */
function renamed<R extends Row>(row: R, from: string, to: string): R {
  return JSON.parse(JSON.stringify(row), (_, value) => {
    const isSite = value?.host === from && (value.driver ?? value.removal?.driver) === QEMU_DRIVER;
    if (!isSite) return value?.holder === from ? { ...value, holder: to } : value;
    const name = value.metadata?.name.replace(`${from}/`, `${to}/`);
    return { ...value, host: to, ...(name && { metadata: { name } }) };
  });
}

/** The guests stay in their folder; only the name that the store has for it changes. */
function rename(draft: Draft, from: string, to: string): void {
  for (const pool of [...draft.all(MachinePool)] as StoredPool[]) {
    if (needsHome(draft, pool) && hostOf(pool) === from) bind(draft, pool, to === SERVER_HOST ? undefined : to);
  }
  for (const table of [Machines, Volumes, Images, Strays, Leftovers, TrashEntries]) {
    for (const row of [...draft.all(table)].filter((each) => JSON.stringify(each).includes(`"${from}"`))) {
      const after = renamed(row, from, to);
      if (after.metadata.name !== row.metadata.name) draft.delete(row);
      draft.put(after);
    }
  }
}

/** For a server that begins to lead a shared store, which may have come from a server on its own. */
export function settleSharedHome(draft: Draft, ownName: string, remembered: Bindings): void {
  const alone = draft.get(Hosts, SERVER_HOST);
  let { host, earlier = [] } = draft.get(Homes, QEMU_DRIVER) ?? {};
  if (!host && alone?.identity) {
    host = hostNameOfServer(alone.identity);
    rename(draft, SERVER_HOST, host);
    const health = alone.drivers[QEMU_DRIVER];
    if (health && draft.count(poolsByHost, host) > 0)
      draft.put({ ...alone, metadata: { name: host }, drivers: { [QEMU_DRIVER]: health } });
  }
  draft.put<Home>({
    kind: "Home",
    metadata: { name: QEMU_DRIVER },
    host: host && draft.count(poolsByHost, host) > 0 ? host : ownName,
    fallback: ownName,
    earlier: [...new Map([...earlier, ...remembered])].filter(([pool]) => !draft.get(MachinePool, pool)),
  });
}

export function hasBeenShared(view: View): boolean {
  return view.size(Homes) > 0;
}

/** For a server on its own, whose store may have been a shared one. */
export function settleOwnHome(draft: Draft, identity: string): void {
  const home = draft.get(Homes, QEMU_DRIVER);
  if (!home) return;
  draft.delete(home);
  const host = draft.get(Hosts, hostNameOfServer(identity));
  if (!host) return;
  rename(draft, host.metadata.name, SERVER_HOST);
  draft.delete(host);
  draft.put({ ...host, metadata: { name: SERVER_HOST } });
}
