import { findConnection } from "../../client/connection.ts";
import { HostsClient } from "../../client/hosts.ts";
import { type ListOptions, printList } from "../print-list.ts";
import { age } from "../table.ts";
import { print, reportFailure } from "../terminal.ts";

const client = (): HostsClient => new HostsClient(findConnection());

export async function getHosts(names: string[], options: ListOptions & { watch?: boolean }): Promise<void> {
  if (options.watch) throw new Error("hosts cannot be watched; their pools can, with drover get pools --watch");
  const { items } = await client().hosts();
  for (const name of names) if (!items.some((host) => host.name === name)) reportFailure(`there is no host ${name}`);
  const chosen = items.filter(({ name }) => names.length === 0 || names.includes(name));
  await printList(chosen, options, (host) => ({
    Name: host.name,
    State: host.state,
    Pools: host.pools.join(","),
    Machines: host.machines,
    Strays: host.strays || undefined,
    Connected: host.connectedAt && `${age(host.connectedAt)} ago`,
  }));
}

export async function fence(host: string): Promise<void> {
  await client().fence(host);
  print(`host ${host} fenced; its disposable machines may now start elsewhere`);
}
