// history and rollback.

import type { Client } from "../../client/client.ts";
import { commitCells } from "../../resources/describe.ts";
import { type HistoryEntry, SHORTEST_HASH, shortHash } from "../../resources/history.ts";
import { Source } from "../../resources/registry.ts";
import { shortened } from "../../runtime/text.ts";
import { connect } from "../connect.ts";
import { type DataFormat, printData } from "../formats.ts";
import { age, type Row, Table } from "../table.ts";
import { print, tell } from "../terminal.ts";
import { NO_SOURCE, reportOutcome } from "./sources.ts";

const HASH = new RegExp(`^[\\da-f]{${SHORTEST_HASH},}$`, "i");
const LONGEST_SUBJECT = 60;

export async function sourceNames(client: Client): Promise<string[]> {
  return (await client.list(Source)).items.map(({ metadata }) => metadata.name);
}

export function theOnly([name, ...others]: string[]): string {
  if (name === undefined) throw new Error(NO_SOURCE);
  if (others.length > 0) throw new Error(`name the Source: ${[name, ...others].join(", ")}`);
  return name;
}

function rowOf(entry: HistoryEntry, isInForce: boolean): Row {
  const { Subject = "", Message, ...cells } = commitCells(entry, isInForce);
  const subject = shortened(Subject, LONGEST_SUBJECT);
  return { Revision: shortHash(entry.revision), Age: age(entry.judgedAt), ...cells, Subject: subject, Message };
}

export async function history(given: string | undefined, { output }: { output?: DataFormat }): Promise<void> {
  const client = connect();
  const name = given ?? theOnly(await sourceNames(client));
  const { items } = await client.history(name);
  if (output) return printData({ items }, output);
  if (items.length === 0) return tell(`Source ${name} has judged no commit yet.`);
  const inForce = items.find(({ outcome }) => outcome === "Applied");
  print(new Table().format(items.map((entry) => rowOf(entry, entry === inForce))));
}

/** A single word is a Source's name if there is such a Source, and else a hash. */
export async function rollback(first: string | undefined, second: string | undefined): Promise<void> {
  const client = connect();
  const names = await sourceNames(client);
  const isHash = first !== undefined && second === undefined && !names.includes(first) && HASH.test(first);
  const name = first === undefined || isHash ? theOnly(names) : first;
  reportOutcome(await client.rollback(name, isHash ? first : second));
}
