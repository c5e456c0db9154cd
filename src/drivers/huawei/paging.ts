// Reads a whole list, in whichever way its service pages it. A list is complete or an error: a part would pass for loss.
import type { Call, Client } from "./client.ts";
import { means } from "./errors.ts";

export interface ListCall extends Call {
  /** The key that the items stand under. */
  many: string;
  /** `pageNumber` counts from 1. */
  paging: "marker" | "pageNumber" | "none";
  limit?: number;
}

interface Page {
  count?: number;
  page_info?: { next_marker?: string };
}

const MOST_RESTARTS = 3;

/** The pointer is optional, so only its absence from a page that has room left ends the list. */
function markerAfter({ page_info }: Page, items: Array<{ id: string }>, limit: number): string | undefined {
  return page_info?.next_marker || (page_info && items.length < limit ? undefined : items.at(-1)?.id);
}

/** Undefined if the list shifted under the page numbers, or lost the item that was its marker. */
async function readOnce<T extends { id: string }>(client: Client, call: ListCall): Promise<T[] | undefined> {
  const { many, paging, limit = 1000 } = call;
  const found = new Map<string, T>();
  let place: { marker?: string; offset?: number } = paging === "pageNumber" ? { offset: 1 } : {};
  let total: number | undefined;
  for (;;) {
    const query = paging === "none" ? call.query : { ...call.query, limit, ...place };
    const page = await client.call<Page>({ ...call, query }).catch((error) => {
      if (!place.marker || !means(error, "notFound")) throw error;
    });
    if (!page) return undefined;
    const items = (page as Record<string, T[] | undefined>)[many];
    if (!Array.isArray(items))
      throw client.failure("unknown", call.service, { message: `a list has no ${many}` }, page);
    if (paging === "none") return items;
    total ??= page.count;
    if (paging === "pageNumber" && page.count !== total) return undefined;
    const { size } = found;
    for (const item of items) found.set(item.id, item);
    const marker = markerAfter(page, items, limit);
    if (found.size === size || !marker || (found.size === total && page.count === total)) return [...found.values()];
    place = place.offset ? { offset: place.offset + 1 } : { marker };
  }
}

export async function readAll<T extends { id: string }>(client: Client, call: ListCall): Promise<T[]> {
  for (let restarts = 0; restarts <= MOST_RESTARTS; restarts++) {
    const items = await readOnce<T>(client, call);
    if (items) return items;
  }
  throw new Error(`the list of ${call.many} keeps changing while it is read`);
}
