import type { Client } from "../../client/client.ts";
import { follow } from "../../client/follow.ts";
import { counterCells } from "../../resources/kinds/machine-pool.ts";
import { toWritten } from "../../resources/manifest.ts";
import { describeOwner, keyOf, type Resource, refOf } from "../../resources/object.ts";
import { countersOf } from "../../resources/pool-totals.ts";
import { kindOf, Machine, MachinePool } from "../../resources/registry.ts";
import { suspensionNote } from "../../resources/suspension.ts";
import { inventoryOf } from "../ansible.ts";
import { connect } from "../connect.ts";
import { type Format, printData, printObjects, printStreamed, slashed } from "../formats.ts";
import { fetchSelected, nothingFound, type Scope, type Selection, select } from "../selection.ts";
import { age, type Row, Table } from "../table.ts";
import { exitWhenUnread, print, tell } from "../terminal.ts";
import { events } from "./events.ts";
import { getHosts } from "./hosts.ts";

interface GetOptions extends Scope {
  output?: Format | "wide" | "ansible";
  headers: boolean;
  watch?: boolean;
}

function rowOf(object: Resource, { allNamespaces, output }: GetOptions, withKind: boolean): Row {
  const { name, namespace, creationTimestamp, owner, labels = {} } = object.metadata;
  const { Message, ...cells } = kindOf(object).columns(object as never);
  const wide = output === "wide" && {
    Owner: owner && describeOwner(owner),
    Labels: Object.entries(labels)
      .map((label) => label.join("="))
      .join(","),
  };
  return {
    Namespace: allNamespaces ? namespace : undefined,
    Name: withKind ? slashed(refOf(object)) : name,
    ...cells,
    Age: age(creationTimestamp),
    ...wide,
    Suspended: suspensionNote(object),
    Message,
  };
}

async function watch(client: Client, { kind, names, filter }: Selection, options: GetOptions): Promise<void> {
  const { output } = options;
  const named = names && new Set(names.map(keyOf));
  const table = new Table(options.headers);
  const lastSeen = new Map<string, { object: Resource; cells: string }>();
  for await (const { objects, changed } of follow(client, kind, filter)) {
    const rows: Row[] = [];
    for (const key of changed.filter((each) => named?.has(each) ?? true)) {
      const before = lastSeen.get(key);
      const object = objects.get(key) ?? before?.object;
      if (!object) continue;
      const row = rowOf(object, options, false);
      const cells = JSON.stringify({ ...row, Age: undefined });
      if (objects.has(key)) lastSeen.set(key, { object, cells });
      else lastSeen.delete(key);
      if (output === "name") print(slashed(refOf(object)));
      else if (output === "json" || output === "yaml") await printStreamed(toWritten(object), output);
      else if (!objects.has(key)) rows.push({ ...row, Message: "deleted" });
      else if (cells !== before?.cells) rows.push(row);
    }
    if (rows.length > 0) print(table.format(rows));
  }
}

export async function get(words: string[], options: GetOptions): Promise<void> {
  const { output } = options;
  const isData = output === "json" || output === "yaml";
  if (/^(ev|events?)$/i.test(words[0] ?? "")) {
    return events(words.slice(1), { ...options, output: isData ? output : undefined });
  }
  exitWhenUnread();
  if (/^hosts?$/i.test(words[0] ?? "")) return getHosts(words.slice(1), options);
  const selections = select(words, options);
  const only = selections.length === 1 ? selections[0] : undefined;
  if (output === "ansible" && (only?.kind !== Machine || options.watch))
    throw new Error("-o ansible lists machines only, and without --watch");
  if (options.watch) {
    if (!only) throw new Error("--watch takes one kind");
    return watch(connect(), only, options);
  }
  const client = connect();
  const groups = await Promise.all(selections.map((selection) => fetchSelected(client, selection)));
  const objects = groups.flat();
  if (output === "ansible") {
    await printData(inventoryOf(objects as never), "yaml");
  } else if (isData && only?.names?.length === 1) {
    if (objects[0]) await printData(toWritten(objects[0]), output);
  } else if (isData || output === "name") {
    await printObjects(objects, output);
  } else if (objects.length > 0) {
    const tableOf = (group: Resource[]): string => {
      const rows = group.map((object) => rowOf(object, options, !only));
      // Without headings the output is for a script, which expects one object to a line.
      if (options.headers && group.length > 1 && group[0]?.kind === MachinePool.kind)
        rows.push({ Name: "(total)", ...counterCells(countersOf(group as never)) });
      return new Table(options.headers).format(rows);
    };
    print(groups.map(tableOf).filter(Boolean).join("\n\n"));
  } else if (!selections.some(({ names }) => names)) {
    tell(nothingFound(selections));
  }
}
