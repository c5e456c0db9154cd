// A store passes from a server on its own to several, or back, and the host of the server's own guests changes its name.
import { QEMU_DRIVER } from "../../resources/kinds/machine-pool.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import type { Row } from "../../resources/records.ts";
import { MachinePool } from "../../resources/registry.ts";
import type { Draft, View } from "../../store/view.ts";
import { hostOf, poolsByHost, type StoredPool } from "../capacity.ts";
import { Hosts, Images, Leftovers, Machines, Strays, Volumes } from "../tables.ts";
import { TrashEntries } from "../trash/entries.ts";
import { type Bindings, bind, type Home, Homes, needsHome } from "./home.ts";
import { hostNameOfServer } from "./server-hosts.ts";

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
