// Empties the outbox of commit statuses. It runs apart from the sync engine, which never waits for a forge.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { specOf } from "../../src/resources/kind.ts";
import { secretValue } from "../../src/resources/kinds/secret.ts";
import { keyOf } from "../../src/resources/object.ts";
import { Secret, Source } from "../../src/resources/registry.ts";
import type { Environment } from "../../src/runtime/environment.ts";
import { messageOf } from "../../src/runtime/log.ts";
import { WorkQueue } from "../../src/runtime/work-queue.ts";
import { recordEvent, warning } from "../../src/store/events.ts";
import type { Store } from "../../src/store/store.ts";
import type { SourceObject } from "../status.ts";
import { type CommitStatus, CommitStatuses } from "./outbox.ts";
import { type StatusRequest, statusRequest } from "./status-request.ts";

const ANSWER_LIMIT_MS = 15_000;
const LONGEST_RETRY_MS = 5 * 60_000;
const LONGEST_PAUSE_MS = 60 * 60_000;
const GIVE_UP_AFTER_MS = 24 * 60 * 60_000;

const HINTS: Record<number, string> = {
  401: "check the token",
  403: "the token must be allowed to write commit statuses",
  404: "check api and repository, and that the token can see the repository",
};

/** Redirects are not followed, since the token would go along. Nothing that the forge says is repeated. */
async function post(
  { url, headers, body }: StatusRequest,
  ca: string | undefined,
  signal: AbortSignal,
): Promise<http.IncomingMessage> {
  const request = (url.startsWith("https:") ? https : http).request(url, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json", "user-agent": "drover" },
    timeout: ANSWER_LIMIT_MS,
    agent: false,
    ca,
    signal,
  });
  request.on("timeout", () => request.destroy(new Error("no answer")));
  const [response] = await once(request.end(JSON.stringify(body)), "response").catch((error) => {
    throw new Error(`cannot reach ${new URL(url).host} (${error.code ?? error.message})`);
  });
  return response.destroy();
}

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
    const secretKey = keyOf({ name: settings.secret, namespace: settings.namespace });
    const secret = this.#store.durable.get(Secret, secretKey);
    const value = (name: string): string | undefined => secret && secretValue(specOf(Secret, secret), name)?.trim();
    const token = value("token") ?? "";
    if (!/^[!-~]+$/.test(token)) throw new Error(`Secret ${secretKey} must exist and have a token of one word`);
    const request = statusRequest(url, settings, token, status);
    const { statusCode = 0, headers } = await post(request, value("ca"), this.#stopping.signal);
    // GitLab's way of saying that the commit is pending already.
    const isRepeat = statusCode === 400 && settings.forge === "gitlab" && status.state === "pending";
    if (statusCode < 300 || isRepeat) return;
    const pauseMs = Math.min(Number(headers["retry-after"]) * 1000, LONGEST_PAUSE_MS);
    if (pauseMs > 0) this.#pausedUntil.set(source.metadata.name, this.#environment.clock.elapsed() + pauseMs);
    throw new Error(
      `${new URL(request.url).host} answered ${statusCode}${HINTS[statusCode] ? `; ${HINTS[statusCode]}` : ""}`,
    );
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
