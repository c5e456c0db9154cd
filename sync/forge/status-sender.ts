// Empties the outbox of commit statuses. It runs apart from the sync engine, which never waits for a forge.
import { specOf } from "../../src/resources/kind.ts";
import { keyOf } from "../../src/resources/object.ts";
import { Secret, Source } from "../../src/resources/registry.ts";
import type { Environment } from "../../src/runtime/environment.ts";
import { messageOf } from "../../src/runtime/log.ts";
import { retryAfterMs } from "../../src/runtime/retry-after.ts";
import { WorkQueue } from "../../src/runtime/work-queue.ts";
import { recordEvent, warning } from "../../src/store/events.ts";
import type { Store } from "../../src/store/store.ts";
import { LONGEST_PAUSE_MS, post } from "../post.ts";
import { findSecret, secretKeyOf } from "../secrets.ts";
import type { SourceObject } from "../status.ts";
import { type CommitStatus, CommitStatuses } from "./outbox.ts";
import { statusRequest } from "./status-request.ts";

const LONGEST_RETRY_MS = 5 * 60_000;
const GIVE_UP_AFTER_MS = 24 * 60 * 60_000;

const HINTS: Record<number, string> = {
  401: "; check the token",
  403: "; the token must be allowed to write commit statuses",
  404: "; check api and repository, and that the token can see the repository",
};

export class StatusSender {
  readonly #environment: Environment;
  readonly #store: Store;
  readonly #queue: WorkQueue<string>;
  readonly #stopping = new AbortController();
  readonly #endWatches: Array<() => void>;
  /** By source: the failure that has been reported, and until when the forge has asked to be left alone. */
  readonly #troubles = new Map<string, string>();
  readonly #pausedUntil = new Map<string, number>();

  constructor(environment: Environment, store: Store) {
    this.#environment = environment;
    this.#store = store;
    this.#queue = new WorkQueue(environment, {
      handle: (key) => this.#deliver(key),
      onError: (key, error) => this.#report(key, messageOf(error)),
      firstRetryMs: 1000,
      longestRetryMs: LONGEST_RETRY_MS,
    });
    const tryAll = (): void => {
      for (const { metadata } of store.durable.all(CommitStatuses)) this.#queue.add(keyOf(metadata));
    };
    this.#endWatches = [
      store.durable.watch(CommitStatuses, (changes) => {
        for (const { key, after } of changes) if (after) this.#queue.add(key);
      }),
      store.durable.watch(Secret, tryAll),
      store.durable.watch(Source, (changes) => {
        const specIn = (row: unknown): unknown => (row as SourceObject | undefined)?.spec;
        if (changes.some(({ before, after }) => specIn(before) !== specIn(after))) tryAll();
      }),
    ];
    store.onReload(tryAll);
    tryAll();
  }

  async stop(): Promise<void> {
    for (const endWatch of this.#endWatches) endWatch();
    this.#queue.stop();
    this.#stopping.abort();
    await this.#queue.idle();
  }

  async #deliver(key: string): Promise<void> {
    const { clock } = this.#environment;
    const status = this.#store.durable.get(CommitStatuses, key);
    if (!status) return;
    const { namespace: name } = status.metadata;
    const pauseMs = (this.#pausedUntil.get(name) ?? 0) - clock.elapsed();
    if (pauseMs > 0) return this.#queue.addAfter(key, pauseMs);
    this.#pausedUntil.delete(name);
    const source = this.#store.durable.get(Source, name);
    if (source && clock.now() - status.queuedAt < GIVE_UP_AFTER_MS) await this.#send(source, status);
    this.#troubles.delete(name);
    this.#store.write((draft) => {
      // A later outcome may have taken its place meanwhile.
      if (draft.get(CommitStatuses, key)?.metadata.resourceVersion === status.metadata.resourceVersion)
        draft.delete(status);
    });
  }

  async #send(source: SourceObject, status: CommitStatus): Promise<void> {
    const { url = "", commitStatus: settings } = specOf(Source, source);
    if (!settings) return;
    const secret = findSecret(this.#store.durable, settings);
    const value = (name: string): string | undefined => secret?.value(name)?.trim();
    const token = value("token") ?? "";
    if (!/^[!-~]+$/.test(token))
      throw new Error(`Secret ${secretKeyOf(settings)} must exist and have a token of one word`);
    const request = statusRequest(url, settings, token, status);
    // A leader that was deposed while it stood still would overwrite its successor's word with an older one.
    await this.#store.flushed();
    const reply = await post({ ...request, ca: value("ca") }, this.#stopping.signal);
    if (reply.status === undefined) throw new Error(`cannot reach ${request.url.host}: ${reply.cause}`);
    // GitLab's way of saying that the commit is pending already.
    if (reply.status < 300 || (reply.status === 400 && reply.body.includes("Cannot transition status"))) return;
    const pauseMs = Math.min(retryAfterMs(reply.headers, this.#environment.clock.now()), LONGEST_PAUSE_MS);
    if (pauseMs > 0) this.#pausedUntil.set(source.metadata.name, this.#environment.clock.elapsed() + pauseMs);
    // The reply's own words might repeat the token.
    throw new Error(`${request.url.host} answered ${reply.status}${HINTS[reply.status] ?? ""}`);
  }

  /** One event for each cause, however many commits and tries it concerns. */
  #report(key: string, cause: string): void {
    const name = this.#store.head.get(CommitStatuses, key)?.metadata.namespace ?? "";
    const source = this.#store.head.get(Source, name);
    if (!source || this.#troubles.get(name) === cause || this.#stopping.signal.aborted || !this.#store.writable) return;
    this.#troubles.set(name, cause);
    const news = warning("CommitStatusFailed", `a commit status was not written, and will be tried again: ${cause}`);
    this.#store.write((draft) => recordEvent(draft, this.#environment.clock, source, news));
  }
}
