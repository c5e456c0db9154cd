// A list of one kind: one durable moment, sent a piece at a time so that a long one holds nothing up.
import { Readable } from "node:stream";
import { ApiError } from "../resources/api.ts";
import type { Event } from "../resources/event.ts";
import { API_VERSION, keyOf } from "../resources/object.ts";
import { Events, olderFirst, type Row, revisionOf, type Table } from "../resources/records.ts";
import type { DurableState } from "../store/durable.ts";
import { indexAfter, prepareOrder, sortedKeys } from "./key-order.ts";
import { noteWaste, pinnedKeys } from "./pinned-keys.ts";
import { presentListed } from "./present.ts";
import type { Filter, Pin } from "./selectors.ts";
import { inTurn } from "./send-queue.ts";

export const ROWS_PER_CHUNK = 250;

/** Events come oldest first, and all else by name. */
function positionOf(row: Row): string {
  return row.kind === Events.kind ? (row as Event).metadata.resourceVersion.padStart(16, "0") : keyOf(row.metadata);
}

function readToken(token: string): { revision: string; after: string } {
  const [, revision, after] = /^(\d+) (.+)$/.exec(Buffer.from(token, "base64url").toString()) ?? [];
  if (!revision || !after) throw new ApiError("BadRequest", "continue must be the token that the previous page gave");
  return { revision, after };
}

function* rowsFrom(durable: DurableState, table: Table, keys: readonly string[], start: number): Iterable<Row> {
  for (let index = start; index < keys.length; index++) yield durable.get(table, keys[index] as string) as Row;
}

/** There are only so many events, and they are nearly in order already. */
function eventsAfter(durable: DurableState, position: string): Row[] {
  return [...durable.all(Events)].filter((event) => revisionOf(event) > Number(position)).sort(olderFirst);
}

interface Page {
  revision: string;
  rows: Row[];
  hasMore: boolean;
}

/** A way to show rows other than the API's own. */
export interface Form {
  /** What a list has besides its metadata and items. */
  head(first: Row | undefined): object;
  itemsKey: string;
  item(row: Row): object;
  /** For a watch. */
  alone(row: Row): object;
}

async function* serialize(table: Table, read: () => Promise<Page>, form?: Form): AsyncGenerator<string> {
  const { revision, rows, hasMore } = await read();
  const next = hasMore ? Buffer.from(`${revision} ${positionOf(rows.at(-1) as Row)}`).toString("base64url") : undefined;
  const metadata = { resourceVersion: revision, continue: next };
  const head = form?.head(rows[0]) ?? { apiVersion: API_VERSION, kind: `${table.kind}List` };
  let text = `${JSON.stringify({ ...head, metadata }).slice(0, -1)},"${form?.itemsKey ?? "items"}":[`;
  for (let start = 0; start < rows.length; start += ROWS_PER_CHUNK) {
    const chunk = (): string =>
      JSON.stringify(rows.slice(start, start + ROWS_PER_CHUNK).map(form?.item ?? presentListed)).slice(1, -1);
    if (start > 0) yield text;
    text = start > 0 ? `,${await inTurn(chunk)}` : text + chunk();
  }
  yield `${text}]}`;
}

/** Every page carries the first one's version, so that a watch from it misses nothing that changed meanwhile. */
export function listOf(
  durable: DurableState,
  table: Table,
  filter: Filter,
  page: { limit?: number; continue?: string },
  pin?: Pin,
  form?: Form,
): Readable {
  const { revision, after } = page.continue ? readToken(page.continue) : { revision: undefined, after: "" };
  const pageOf = (candidates: Iterable<Row>): Page => {
    const taken: Page = { revision: revision ?? String(durable.revision), rows: [], hasMore: false };
    let wasted = 0;
    for (const row of candidates) {
      if (!filter(row)) wasted++;
      else if (page.limit && taken.rows.length === page.limit) return { ...taken, hasMore: true };
      else taken.rows.push(row);
    }
    if (pin && table.kind !== Events.kind) noteWaste(durable, table, pin, wasted);
    return taken;
  };
  async function read(): Promise<Page> {
    if (table.kind === Events.kind) return inTurn(() => pageOf(eventsAfter(durable, after)));
    await prepareOrder(durable, table);
    return inTurn(() => {
      const keys = (pin && pinnedKeys(durable, table, pin)) ?? sortedKeys(durable, table);
      return pageOf(rowsFrom(durable, table, keys, indexAfter(keys, after)));
    });
  }
  return Readable.from(serialize(table, read, form));
}
