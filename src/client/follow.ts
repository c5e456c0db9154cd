import { setTimeout as sleep } from "node:timers/promises";
import { ApiError } from "../resources/api.ts";
import type { Kind, ResourceOf } from "../resources/kind.ts";
import { keyOf } from "../resources/object.ts";
import type { Client, WatchOptions } from "./client.ts";

const RECONNECT_MS = 250;

export interface Followed<T> {
  /** The matching objects as they now stand, by key. The same map each time. */
  objects: ReadonlyMap<string, T>;
  /** The keys that changed or went since the last time. */
  changed: string[];
}

/**
 * Yields the matching objects at once and after each change, until the signal aborts, when it throws.
 * Once the first list has come, it rides out lost connections and restarts of the server.
 */
export async function* follow<K extends Kind>(
  client: Client,
  kind: K,
  { signal, ...selection }: Omit<WatchOptions, "resourceVersion"> = {},
): AsyncGenerator<Followed<ResourceOf<K>>> {
  const objects = new Map<string, ResourceOf<K>>();
  for (let listed = false; ; await sleep(RECONNECT_MS, undefined, { signal })) {
    try {
      const { items, metadata } = await client.list(kind, { ...selection, signal });
      listed = true;
      const before = new Map(objects);
      objects.clear();
      for (const item of items) objects.set(keyOf(item.metadata), item);
      const changed = [...new Set([...before.keys(), ...objects.keys()])].filter(
        (key) => before.get(key)?.metadata.resourceVersion !== objects.get(key)?.metadata.resourceVersion,
      );
      yield { objects, changed };
      for await (const { type, object } of client.watch(kind, {
        ...selection,
        resourceVersion: metadata.resourceVersion,
        signal,
      })) {
        const key = keyOf(object.metadata);
        if (type === "DELETED") objects.delete(key);
        else objects.set(key, object);
        yield { objects, changed: [key] };
      }
    } catch (error) {
      signal?.throwIfAborted();
      const refused = error instanceof ApiError && error.reason !== "Expired" && error.reason !== "ServiceUnavailable";
      if (refused || !listed) throw error;
    }
  }
}
