// A list of one kind: one durable moment, sent a piece at a time so that a long one holds nothing up.
import { Readable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { ApiError } from "../resources/api.ts";
import type { Event } from "../resources/event.ts";
import { API_VERSION, keyOf } from "../resources/object.ts";
import { Events, type Row, type Table } from "../resources/records.ts";
import type { DurableState } from "../store/durable.ts";
import { presentListed } from "./present.ts";
import type { Filter } from "./selectors.ts";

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

async function* serialize(head: object, rows: Row[]): AsyncGenerator<string> {
  yield `${JSON.stringify(head).slice(0, -1)},"items":[`;
  for (let start = 0; start < rows.length; start += ROWS_PER_CHUNK) {
    if (start > 0) await nextTurn();
    yield (start > 0 ? "," : "") +
      JSON.stringify(rows.slice(start, start + ROWS_PER_CHUNK).map(presentListed)).slice(1, -1);
  }
  yield "]}";
}

/** Every page carries the first one's version, so that a watch from it misses nothing that changed meanwhile. */
export function listOf(
  durable: DurableState,
  table: Table,
  filter: Filter,
  page: { limit?: number; continue?: string },
): Readable {
  const { revision, after } = page.continue
    ? readToken(page.continue)
    : { revision: String(durable.revision), after: "" };
  const matches: Array<{ position: string; row: Row }> = [];
  for (const row of durable.all(table)) {
    const position = filter(row) ? positionOf(row) : "";
    if (position > after) matches.push({ position, row });
  }
  matches.sort((one, other) => (one.position < other.position ? -1 : 1));
  const shown = page.limit ? matches.slice(0, page.limit) : matches;
  const next =
    shown.length < matches.length
      ? Buffer.from(`${revision} ${shown.at(-1)?.position}`).toString("base64url")
      : undefined;
  const head = {
    apiVersion: API_VERSION,
    kind: `${table.kind}List`,
    metadata: { resourceVersion: revision, continue: next },
  };
  return Readable.from(
    serialize(
      head,
      shown.map(({ row }) => row),
    ),
  );
}
