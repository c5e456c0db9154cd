import { findConnection } from "../../client/connection.ts";
import { HostsClient } from "../../client/hosts.ts";
import type { TokenRequest } from "../../resources/token.ts";
import { printData } from "../formats.ts";
import { age, type Row, Table } from "../table.ts";
import { print, reportFailure, tell } from "../terminal.ts";

interface ListOptions {
  output?: string;
  headers?: boolean;
}

const client = (): HostsClient => new HostsClient(findConnection());

async function printList<T extends { name: string }>(
  items: T[],
  { output, headers }: ListOptions,
  rowOf: (item: T) => Row,
): Promise<void> {
  if (output === "json" || output === "yaml") await printData({ items }, output);
  else if (items.length === 0) tell("There are none.");
  else
    print(output === "name" ? items.map(({ name }) => name).join("\n") : new Table(headers).format(items.map(rowOf)));
}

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

export async function createToken(name: string, { role, host }: Omit<TokenRequest, "name">): Promise<void> {
  const request = { name, role, host: host ?? (role === "agent" ? name : undefined) };
  print((await client().createToken(request)).token);
  if (request.host) tell(`On the host, run: drover agent --server URL --name ${request.host} --token-file FILE`);
}

export async function listTokens(options: ListOptions): Promise<void> {
  await printList((await client().tokens()).items, options, (token) => ({
    Name: token.name,
    Role: token.role,
    Host: token.host,
    Age: age(token.createdAt),
  }));
}

export async function revokeToken(name: string): Promise<void> {
  await client().revokeToken(name);
  print(`token ${name} revoked`);
}
