// Streams the durable changes to one kind. Each watcher goes at its own pace, and one that falls far behind is ended.

import type { ServerResponse } from "node:http";
import { ApiError } from "../resources/api.ts";
import type { Row, Table } from "../resources/records.ts";
import { rememberFor } from "../runtime/memo.ts";
import type { DurableState } from "../store/durable.ts";
import type { Change } from "../store/view.ts";
import { watchPinned } from "./fan-out.ts";
import { type Form, ROWS_PER_CHUNK } from "./list.ts";
import type { Filter, Pin } from "./selectors.ts";
import { enqueue, lineEndFor } from "./send-queue.ts";
import { endAtShutdown } from "./shutdown.ts";

/** A watcher's backlog keeps old objects in memory. The batch that it is working on does not count. */
const LONGEST_BACKLOG = 200_000;

/** A watcher gets one chunk in a turn of the event loop, so one that is behind needs larger ones to catch up. */
const MOST_ROWS_PER_CHUNK = 4000;

const lineStart = (type: string): Buffer => Buffer.from(`{"type":"${type}","object":`);
const [ADDED, MODIFIED, DELETED] = [lineStart("ADDED"), lineStart("MODIFIED"), lineStart("DELETED")];

type Step = Pick<Change, "revision" | "before" | "after">;

/** One for each step, so that watchers share its text. */
const lastSightOf = rememberFor(({ revision, before }: Step): Row => {
  const row = before as Row;
  return { ...row, metadata: { ...row.metadata, resourceVersion: String(revision) } };
});

/** To a watcher with a selector, an object that stops matching is deleted, and shown as it last matched. */
function addLine(pieces: Buffer[], step: Step, filter: Filter, endFor: typeof lineEndFor): void {
  const { before, after } = step;
  const matched = before !== undefined && filter(before);
  if (after && filter(after)) pieces.push(matched ? MODIFIED : ADDED, endFor(after));
  else if (matched) pieces.push(DELETED, endFor(lastSightOf(step)));
}

/** What a watch from this version starts with. Without one, that is every object. */
export function openingOf(durable: DurableState, table: Table, resourceVersion: number | undefined): Step[] {
  if (!resourceVersion) return Array.from(durable.all(table), (after) => ({ revision: 0, after }));
  const changes = durable.changesSince(table, resourceVersion);
  if (!changes) throw new ApiError("Expired", `changes since version ${resourceVersion} are not at hand; list again`);
  return changes;
}

export function streamChanges(
  response: ServerResponse,
  durable: DurableState,
  table: Table,
  filter: Filter,
  opening: Step[],
  pin?: Pin,
  form?: Form,
): void {
  const endFor = form ? (row: Row): Buffer => Buffer.from(`${JSON.stringify(form.alone(row))}}\n`) : lineEndFor;
  const batches: Array<readonly Step[]> = [opening];
  let offset = 0;
  let backlog = 0;
  let sending = true;

  function sendSome(): boolean {
    const most = Math.min(ROWS_PER_CHUNK + backlog / 8, MOST_ROWS_PER_CHUNK);
    const pieces: Buffer[] = [];
    for (let looked = 0; batches[0] && looked < most; looked++) {
      const step = batches[0][offset++];
      if (step) addLine(pieces, step, filter, endFor);
      if (offset < batches[0].length) continue;
      batches.shift();
      offset = 0;
      backlog -= batches[0]?.length ?? 0;
    }
    if (pieces.length > 0 && !response.write(Buffer.concat(pieces))) {
      response.once("drain", () => enqueue(sendSome, setImmediate));
      return false;
    }
    sending = batches.length > 0;
    return sending;
  }

  function receive(changes: readonly Change[]): void {
    if (backlog > LONGEST_BACKLOG) {
      end();
      response.end(
        `${JSON.stringify({ type: "ERROR", object: new ApiError("Expired", "the watch fell too far behind; list again").toStatus() })}\n`,
      );
      return;
    }
    if (batches.push(changes) > 1) backlog += changes.length;
    if (sending) return;
    sending = true;
    enqueue(sendSome, queueMicrotask);
  }

  const unwatch = pin ? watchPinned(durable, table, pin, receive) : durable.watch(table, receive);

  function end(): void {
    unwatch();
    batches.length = 0;
  }

  response.on("close", end);
  endAtShutdown(response, end);
  response.writeHead(200, { "content-type": "application/json" }).flushHeaders();
  enqueue(sendSome, setImmediate);
}
