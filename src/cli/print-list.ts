// Prints a list of things that are not objects of a kind.
import { printData } from "./formats.ts";
import { type Row, Table } from "./table.ts";
import { print, tell } from "./terminal.ts";

export interface ListOptions {
  output?: string;
  headers?: boolean;
}

export async function printList<T extends object>(
  items: T[],
  { output, headers }: ListOptions,
  rowOf: (item: T) => Row,
): Promise<void> {
  if (output === "json" || output === "yaml") return printData({ items }, output);
  if (items.length === 0) return tell("There are none.");
  const rows = items.map(rowOf);
  print(output === "name" ? rows.map(({ Name }) => Name).join("\n") : new Table(headers).format(rows));
}
