// A configured provider's dealings with its server: the connection, the watches, retries, timeouts and Ctrl-C.
import { addAbortListener } from "node:events";
import pRetry from "p-retry";
import { Client } from "../src/client/client.ts";
import { findConnection } from "../src/client/connection.ts";
import { ApiError, type WriteOptions } from "../src/resources/api.ts";
import { parseDuration } from "../src/resources/field.ts";
import type { Kind } from "../src/resources/kind.ts";
import type { Named } from "../src/resources/object.ts";
import { describeOwner } from "../src/resources/object.ts";
import { perKind } from "../src/resources/schema.ts";
import type { Environment } from "../src/runtime/environment.ts";
import { messageOf } from "../src/runtime/log.ts";
import { UNKNOWN, type Value, type Values } from "./plugin/encoding.ts";
import { ReadAhead } from "./read-ahead.ts";
import { DEFAULT_TIMEOUTS, type Operation, SETTINGS, type Settings } from "./schema/settings.ts";
import { childOf, withDefaults } from "./values.ts";
import { KindWatch } from "./watch.ts";

/** A write outlasts a restart of the server. A read gives up sooner, so that a wrong address fails a plan quickly. */
const WRITE_RETRIES = { retries: 10, minTimeout: 50, maxTimeout: 2000 };
const READ_RETRIES = { retries: 2, minTimeout: 50 };

/** Whether the server itself said no, so that nothing was written and asking again is no use. */
export function isRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && error.reason !== "InternalError" && error.reason !== "ServiceUnavailable";
}

function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => reject(signal.reason));
    work.then(resolve, reject).finally(listener[Symbol.dispose]);
  });
}

/** A watch on a whole kind starts with a list of the whole fleet, so the first few changes each watch their own object. */
const NARROW_WATCHES = 10;

export class Session {
  readonly environment: Pick<Environment, "clock" | "random">;
  readonly readAheadOf = perKind((kind) => new ReadAhead(this.client, kind));
  readonly #config: Values;
  readonly #watches = new Map<Kind, KindWatch>();
  readonly #narrowWatchesOf = perKind(() => ({ left: NARROW_WATCHES }));
  readonly #running = new Set<AbortController>();
  #client: Client | undefined;
  #stopped = false;

  constructor(config: Values, environment: Session["environment"]) {
    this.#config = withDefaults(SETTINGS, config);
    this.environment = environment;
  }

  /** How the objects of this configuration name their owner. */
  get owner(): Value {
    const name = this.#config.owner;
    return name === UNKNOWN ? UNKNOWN : describeOwner({ type: "terraform", name: name as string });
  }

  get writer(): WriteOptions {
    return { terraform: this.#settings.owner, adopt: this.#settings.adopt };
  }

  /** Made on first use, so that planning new objects needs no server. */
  get client(): Client {
    const { server, token, ca } = this.#settings;
    this.#client ??= new Client(findConnection({ server, token, ca: ca ?? undefined }));
    return this.#client;
  }

  /** Runs one operation, whose signal aborts at its timeout or on Ctrl-C. */
  async within<T>(operation: Operation, values: Values, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const timeout = (childOf(values.timeouts, operation) as string | null) ?? DEFAULT_TIMEOUTS[operation];
    const controller = new AbortController();
    const cancel = this.environment.clock.after(parseDuration(timeout) ?? 0, () =>
      controller.abort(new Error(`timed out after ${timeout}`)),
    );
    this.#running.add(controller);
    if (this.#stopped) this.stop();
    try {
      return await work(controller.signal);
    } finally {
      cancel();
      this.#running.delete(controller);
    }
  }

  read<T>(signal: AbortSignal, request: (client: Client) => Promise<T>): Promise<T> {
    return this.#retry(READ_RETRIES, signal, request);
  }

  /** The request may be sent again after its reply was lost, so it must be one that can be repeated. */
  write<T>(signal: AbortSignal, request: (client: Client) => Promise<T>): Promise<T> {
    return this.#retry(WRITE_RETRIES, signal, request);
  }

  /** A watch that shows at least this object. */
  watch(kind: Kind, named: Named, signal: AbortSignal): Promise<KindWatch> {
    return this.write(signal, async (client) => {
      let watch = this.#watches.get(kind);
      if (this.#narrowWatchesOf(kind).left-- > 0) watch = new KindWatch(client, kind, named);
      else if (!watch || watch.failed) {
        watch = new KindWatch(client, kind);
        this.#watches.set(kind, watch);
      }
      await watch.opened;
      return watch;
    });
  }

  stop(): void {
    this.#stopped = true;
    for (const controller of this.#running) controller.abort(new Error("interrupted"));
  }

  /** An unknown must not pass for unset: the fallback could be another server. */
  get #settings(): Settings {
    const unknown = Object.keys(this.#config).find((name) => this.#config[name] === UNKNOWN);
    if (unknown) throw new Error(`the provider's ${unknown} is not known yet; apply what it depends on first`);
    return this.#config as Settings;
  }

  async #retry<T>(
    policy: typeof READ_RETRIES,
    signal: AbortSignal,
    request: (client: Client) => Promise<T>,
  ): Promise<T> {
    const { client } = this;
    let failure: Error | undefined;
    const shouldRetry = ({ error }: { error: Error }): boolean => {
      if (!signal.aborted) failure = error;
      return !isRefusal(error);
    };
    try {
      return await pRetry(() => abortable(request(client), signal), { ...policy, signal, shouldRetry });
    } catch (error) {
      if (error !== signal.reason || !failure) throw error;
      throw new Error(`${messageOf(error)}; the last try failed: ${failure.message}`, { cause: failure });
    }
  }
}
