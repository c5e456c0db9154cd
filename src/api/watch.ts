// Streams the durable changes to one kind. Each watcher goes at its own pace, and one that falls far behind is ended.

import type { ServerResponse } from "node:http";
import { ApiError } from "../resources/api.ts";
import type { Row, Table } from "../resources/records.ts";
import { startSlice, systemClock } from "../runtime/clock.ts";
import { rememberFor } from "../runtime/memo.ts";
import type { DurableState } from "../store/durable.ts";
import type { Change } from "../store/view.ts";
import { watchPinned } from "./fan-out.ts";
import { type Form, ROWS_PER_CHUNK } from "./list.ts";
import { presentListed } from "./present.ts";
import type { Filter, Pin } from "./selectors.ts";
import { enqueue, isAlone, lineEndOf, sharedLineEnd } from "./send-queue.ts";
import { endAtShutdown } from "./shutdown.ts";

/** A watcher's backlog keeps old objects in memory. The batch that it is working on does not count. */
const LONGEST_BACKLOG = 200_000;

/** A watcher gets one chunk in a turn of the event loop, and one that is behind gets more, to catch up. */
const MOST_ROWS_PER_TURN = 4000;

const lineStart = (type: string): Line["start"] => {
  const text = `{"type":"${type}","object":`;
  return { text, bytes: Buffer.from(text) };
};
const [ADDED, MODIFIED, DELETED] = [lineStart("ADDED"), lineStart("MODIFIED"), lineStart("DELETED")];

interface Line {
  start: { text: string; bytes: Buffer };
  row: Row;
}

type Step = Pick<Change, "revision" | "before" | "after">;

/** One for each step, so that watchers share its text. */
const lastSightOf = rememberFor(({ revision, before }: Step): Row => {
  const row = before as Row;
  return { ...row, metadata: { ...row.metadata, resourceVersion: String(revision) } };
});

/** To a watcher with a selector, an object that stops matching is deleted, and shown as it last matched. */
function addLine(lines: Line[], step: Step, filter: Filter): void {
  const { before, after } = step;
  const matched = before !== undefined && filter(before);
  if (after && filter(after)) lines.push({ start: matched ? MODIFIED : ADDED, row: after });
  else if (matched) lines.push({ start: DELETED, row: lastSightOf(step) });
}

function bytesOf(lines: Line[], form: Form | undefined): Buffer {
  if (form || isAlone()) {
    let text = "";
    for (const { start, row } of lines) text += start.text + lineEndOf(form ? form.alone(row) : presentListed(row));
    return Buffer.from(text);
  }
  const pieces: Buffer[] = [];
  for (const { start, row } of lines) pieces.push(start.bytes, sharedLineEnd(row));
  return Buffer.concat(pieces);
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
  const batches: Array<readonly Step[]> = [opening];
  let offset = 0;
  let backlog = 0;
  let sending = true;

  function nextChunk(): Buffer {
    const lines: Line[] = [];
    for (let looked = 0; batches[0] && looked < ROWS_PER_CHUNK; looked++) {
      const step = batches[0][offset++];
      if (step) addLine(lines, step, filter);
      if (offset < batches[0].length) continue;
      batches.shift();
      offset = 0;
      backlog -= batches[0]?.length ?? 0;
    }
    return bytesOf(lines, form);
  }

  function sendSome(): boolean {
    const most = Math.min(ROWS_PER_CHUNK + backlog / 8, MOST_ROWS_PER_TURN);
    const isOver = startSlice(systemClock);
    let hasRoom = true;
    for (let looked = 0; batches[0] && looked < most && (looked === 0 || !isOver()); looked += ROWS_PER_CHUNK) {
      const chunk = nextChunk();
      if (chunk.length > 0) hasRoom = response.write(chunk);
    }
    if (!hasRoom) {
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
