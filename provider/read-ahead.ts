// Spares the refresh of a large configuration a round trip for each object.
import type { Client } from "../src/client/client.ts";
import type { Kind } from "../src/resources/kind.ts";
import type { Resource } from "../src/resources/object.ts";

/** A page costs about as much as these many single reads, so reading ahead in vain at most doubles the work. */
const READS_PER_PAGE = 50;
const PAGE_SIZE = 1000;

/** Lists one kind page by page, at the pace that Terraform asks for objects which no page has held. */
export class ReadAhead {
  readonly #client: Client;
  readonly #kind: Kind;
  readonly #byUid = new Map<string, Resource>();
  #paging: Promise<void> = Promise.resolve();
  #next: { continue?: string } | undefined = {};
  #misses = 0;

  constructor(client: Client, kind: Kind) {
    this.#client = client;
    this.#kind = kind;
  }

  /** The object, once, if a page held it whole. Undefined says nothing about whether it exists. */
  async take(uid: string, signal: AbortSignal): Promise<Resource | undefined> {
    await this.#paging;
    const object = this.#byUid.get(uid);
    this.#byUid.delete(uid);
    if (!object && ++this.#misses % READS_PER_PAGE === 0) this.#paging = this.#readPage(signal);
    return object;
  }

  async #readPage(signal: AbortSignal): Promise<void> {
    const position = this.#next;
    if (!position) return;
    this.#next = undefined;
    // Whatever stops a list will also show in the single reads, if it matters to them.
    const page = await this.#client.list(this.#kind, { ...position, limit: PAGE_SIZE, signal }).catch(() => undefined);
    for (const object of page?.items ?? []) if (!object.metadata.redacted) this.#byUid.set(object.metadata.uid, object);
    if (page?.metadata.continue) this.#next = { continue: page.metadata.continue };
  }
}
