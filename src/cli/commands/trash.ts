// restore and purge.
import ms from "ms";
import { findConnection } from "../../client/connection.ts";
import { TrashClient } from "../../client/trash.ts";
import type { Kind } from "../../resources/kind.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import { describeRef, idOf } from "../../resources/object.ts";
import { formatBytes } from "../../resources/quantity.ts";
import { Machine, Volume } from "../../resources/registry.ts";
import type { TrashSummary } from "../../resources/trash.ts";
import { isConfirmed } from "../confirm.ts";
import { connect } from "../connect.ts";
import { type DataFormat, printData } from "../formats.ts";
import { READY } from "../goals.ts";
import { namespaceIn, select, selectNamed } from "../selection.ts";
import { age, Table } from "../table.ts";
import { print, tell } from "../terminal.ts";
import { parseTimeout, waitFor } from "../waiting.ts";

const SHORTEST_ID = 8;

interface EntryOptions {
  namespace: string;
  id?: string;
}

interface RestoreOptions extends EntryOptions {
  replace?: boolean;
  wait?: boolean;
  timeout: string;
  output?: DataFormat;
}

type Target = Pick<TrashSummary, "kind" | "namespace" | "name">;

function targetIn(words: string[], options: EntryOptions): { kind: Kind; target: Target } {
  const [selection, ...others] = select(words, options);
  const [named, ...more] = selection?.names ?? [];
  const kind = [Machine, Volume].find((each) => each === selection?.kind);
  if (!kind || !named || others.length + more.length > 0)
    throw new Error("name one machine or volume, as in: machine web-1");
  return { kind, target: { kind: kind.kind, ...named } as Target };
}

function tableOf(entries: TrashSummary[]): string {
  const rows = entries.map((entry) => ({
    Kind: entry.kind,
    Namespace: entry.namespace,
    Name: entry.name,
    Size: entry.bytes === undefined ? undefined : formatBytes(entry.bytes),
    Pool: entry.pool,
    Host: entry.host === SERVER_HOST ? undefined : entry.host,
    Deleted: `${age(entry.deletedAt)} ago`,
    Expires: `in ${ms(Math.max(1000, Date.parse(entry.expiresAt) - Date.now()))}`,
    State: entry.state,
    Id: entry.id,
    Message: entry.problem,
  }));
  return new Table().format(rows);
}

/** The ids of the entries with the target's name; with `prefix`, of the one whose id starts so. */
async function idsOf(client: TrashClient, target: Target, prefix: string | undefined): Promise<string[]> {
  if (prefix !== undefined && prefix.length < SHORTEST_ID) throw new Error(`--id needs at least ${SHORTEST_ID} digits`);
  const ids = (await client.list()).items
    .filter((entry) => idOf(entry) === idOf(target) && entry.id.startsWith(prefix ?? ""))
    .map(({ id }) => id);
  if (prefix && ids.includes(prefix)) return [prefix];
  if (ids.length === 0) throw new Error(`the trash has no ${describeRef(target)}${prefix ? " with that id" : ""}`);
  if (prefix && ids.length > 1) throw new Error(`--id fits several: ${ids.join(", ")}`);
  return ids;
}

async function list(namespace: string | undefined, output: DataFormat | undefined): Promise<void> {
  const all = (await new TrashClient(findConnection()).list()).items;
  const items = all.filter((entry) => (namespace ?? entry.namespace) === entry.namespace);
  if (output) await printData({ items }, output);
  else if (items.length > 0) print(tableOf(items));
  else tell(namespace ? `The trash has nothing from namespace ${namespace}.` : "The trash is empty.");
}

export async function restore(words: string[], options: RestoreOptions, namespaceSource: string): Promise<void> {
  if (words.length === 0) return list(namespaceSource === "default" ? undefined : namespaceIn(options), options.output);
  const timeoutMs = parseTimeout(options.timeout);
  const { kind, target } = targetIn(words, options);
  const client = new TrashClient(findConnection());
  const [id] = options.id === undefined ? [] : await idsOf(client, target, options.id);
  for (const entry of (await client.restore({ ...target, id, replace: options.replace })).items)
    print(`${describeRef(entry)} is being restored on pool ${entry.pool}, as it was ${age(entry.deletedAt)} ago`);
  if (!options.wait) return;
  await waitFor(connect(), [{ ...selectNamed(kind, [target]), goal: READY }], timeoutMs);
  print(`${describeRef(target)} is ready`);
}

export async function purge(words: string[], options: EntryOptions & { yes?: boolean }): Promise<void> {
  const { target } = targetIn(words, options);
  const client = new TrashClient(findConnection());
  const request = { ...target, ids: await idsOf(client, target, options.id) };
  if (process.stdin.isTTY && !options.yes) {
    const doomed = (await client.purge(request, { dryRun: "All" })).items;
    tell(tableOf(doomed.map((entry) => ({ ...entry, state: "Kept" }))));
    if (!(await isConfirmed("Erase for good?"))) throw new Error("nothing was purged");
  }
  for (const entry of (await client.purge(request)).items) {
    const fate = entry.state === "Purging" ? "is being erased" : "goes back to the trash, and can be purged from there";
    print(`${describeRef(entry)} ${fate}`);
  }
}
