// Streams the durable changes to one kind. Each watcher goes at its own pace, and one that falls far behind is ended.
import type { ServerResponse } from "node:http";
import { ApiError, type WatchEvent } from "../resources/api.ts";
import type { Table } from "../resources/records.ts";
import type { DurableState } from "../store/durable.ts";
import type { Change } from "../store/view.ts";
import { ROWS_PER_CHUNK } from "./list.ts";
import { presentListed } from "./present.ts";
import type { Filter } from "./selectors.ts";

/** A watcher's backlog keeps old objects in memory. The batch that it is working on does not count. */
const LONGEST_BACKLOG = 200_000;

type Step = Pick<Change, "revision" | "before" | "after">;

/** To a watcher with a selector, an object that stops matching is deleted, and shown as it last matched. */
function eventFor({ revision, before, after }: Step, filter: Filter): WatchEvent<object> | undefined {
  const matched = before !== undefined && filter(before);
  if (after && filter(after)) return { type: matched ? "MODIFIED" : "ADDED", object: presentListed(after) };
  if (!matched) return undefined;
  return {
    type: "DELETED",
    object: presentListed({ ...before, metadata: { ...before.metadata, resourceVersion: String(revision) } }),
  };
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
): void {
  const batches: Array<readonly Step[]> = [opening];
  let offset = 0;
  let backlog = 0;
  let sending = true;

  function sendSome(): void {
    let text = "";
    for (let looked = 0; batches[0] && looked < ROWS_PER_CHUNK; looked++) {
      const step = batches[0][offset++];
      const event = step && eventFor(step, filter);
      if (event) text += `${JSON.stringify(event)}\n`;
      if (offset < batches[0].length) continue;
      batches.shift();
      offset = 0;
      backlog -= batches[0]?.length ?? 0;
    }
    if (text && !response.write(text)) response.once("drain", () => setImmediate(sendSome));
    else if (batches.length > 0) setImmediate(sendSome);
    else sending = false;
  }

  const unwatch = durable.watch(table, (changes) => {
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
    queueMicrotask(sendSome);
  });

  function end(): void {
    unwatch();
    batches.length = 0;
  }

  response.on("close", end);
  response.writeHead(200, { "content-type": "application/json" }).flushHeaders();
  sendSome();
}
