// A watch on one object, or on a kind and then shared by every wait for an object of it.
import { EventEmitter, once } from "node:events";
import type { Client } from "../src/client/client.ts";
import { type Followed, follow } from "../src/client/follow.ts";
import type { Kind } from "../src/resources/kind.ts";
import { keyOf, type Named, type Resource } from "../src/resources/object.ts";

/**
 * Open it before the write that is to be waited for. It then shows every version that follows, though it may lag
 * behind the write's own reply. Its objects lack their sensitive values.
 */
export class KindWatch {
  /** Settles once the watch is open. */
  readonly opened: Promise<void>;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  /** Tells an object that has gone from one that the watch has yet to show. */
  readonly #seenUids = new Set<string>();
  #objects: ReadonlyMap<string, Resource> = new Map();
  #failure: unknown;

  constructor(client: Client, kind: Kind, only?: Named) {
    const selection = only && { namespace: only.namespace, fieldSelector: `metadata.name=${only.name}` };
    this.opened = new Promise((open, refuse) => {
      this.#run(follow(client, kind, selection), open).catch((error) => {
        this.#failure = error;
        refuse(error);
        for (const name of this.#changes.eventNames()) if (name !== "error") this.#changes.emit(name);
      });
    });
  }

  get failed(): boolean {
    return this.#failure !== undefined;
  }

  shown(named: Named): Resource | undefined {
    return this.#objects.get(keyOf(named));
  }

  /** The newest known version of an object that was written or read, or undefined if it has gone. */
  latest(known: Resource): Resource | undefined {
    const { uid, generation } = known.metadata;
    const shown = this.shown(known.metadata);
    if (shown?.metadata.uid === uid) return shown.metadata.generation >= generation ? shown : known;
    return this.#seenUids.has(uid) ? undefined : known;
  }

  /** Resolves with the first version that is `done`, or with undefined once the object has gone. */
  async until(
    known: Resource,
    done: (object: Resource) => boolean,
    signal: AbortSignal,
  ): Promise<Resource | undefined> {
    for (;;) {
      const object = this.latest(known);
      if (!object || done(object)) return object;
      if (this.failed) throw this.#failure;
      await once(this.#changes, `/${keyOf(known.metadata)}`, { signal });
    }
  }

  async #run(news: AsyncIterable<Followed<Resource>>, open: () => void): Promise<void> {
    for await (const { objects, changed } of news) {
      this.#objects = objects;
      for (const key of changed) {
        const uid = objects.get(key)?.metadata.uid;
        if (uid) this.#seenUids.add(uid);
        this.#changes.emit(`/${key}`);
      }
      open();
    }
  }
}
