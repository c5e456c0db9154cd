// One connection to PostgreSQL, made when it is first needed and again after any failure. One call at a time.
import type { Socket } from "node:net";
import pLimit from "p-limit";
import pg from "pg";
import type { Clock } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/log.ts";

const TICK_MS = 500;

/**
 * An acknowledged write must be on disk, whatever the database's defaults; a stricter setting is left alone.
 * A statement is planned once, perhaps while the tables are empty, and must go by their indexes all the same.
 */
const SETTINGS = `
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
  SET default_transaction_isolation = 'read committed';
  SET jit = off;
  SET plan_cache_mode = force_generic_plan;
  SET enable_seqscan = off;
  SET work_mem = '64MB';
`;

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

/** The database without user, password or parameters. The URL itself must never reach a log or an error. */
function describeDatabase(url: string): string {
  const usage = "the database must be a URL like postgres://USER:PASSWORD@HOST:5432/NAME";
  if (!/^postgres(ql)?:\/\//.test(url)) throw new Error(usage);
  // After an unescaped / ? or # the rest of a password would pass for a host or a name, and be shown.
  const misread = new Error(`${usage}, with any @ / ? # or % in a value percent-encoded`);
  if (/^[^/]*\/\/[^/?#]*[/?#].*@/s.test(url)) throw misread;
  try {
    const { host, port, database } = new pg.Client({ connectionString: url });
    return `PostgreSQL at ${host}:${port}/${database}`;
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    throw path ? new Error(`the database's URL names ${path}, which cannot be read (${code})`) : misread;
  }
}

export class Connection {
  readonly name: string;
  readonly #url: string;
  readonly #clock: Clock;
  readonly #prepare: (client: pg.Client) => Promise<void>;
  readonly #inTurn = pLimit(1);
  #client: pg.Client | undefined;
  #drops = 0;
  #lastCause = "";
  #closed = false;

  constructor(url: string, clock: Clock, prepare: (client: pg.Client) => Promise<void>) {
    this.name = describeDatabase(url);
    this.#url = url;
    this.#clock = clock;
    this.#prepare = prepare;
  }

  /** Fails once no byte has moved for `patienceMs`, counted in ticks so that a stall of this process does not count. */
  use<T>(patienceMs: number, call: (client: pg.Client) => Promise<T>): Promise<T> {
    const drops = this.#drops;
    return this.#inTurn(async () => {
      if (this.#closed || drops !== this.#drops) throw new Error(`${this.name}: ${this.#lastCause}`);
      const isNew = !this.#client;
      this.#client ??= this.#newClient();
      const client = this.#client;
      const stopWatching = this.#watch(client, patienceMs);
      try {
        if (isNew) await this.#open(client);
        return await call(client);
      } catch (error) {
        // Node tries each address of a name, and its error for all of them has only a code.
        if (this.#client === client) this.drop(messageOf(error) || String((error as NodeJS.ErrnoException).code));
        throw new Error(`${this.name}: ${this.#lastCause}`);
      } finally {
        stopWatching();
      }
    });
  }

  /** Fails the calls that are under way or waiting. It does not wait for a database that may be out of reach. */
  drop(cause: string): void {
    this.#drops++;
    this.#lastCause = cause;
    this.#client?.connection.stream.destroy();
    this.#client = undefined;
  }

  close(): void {
    this.#closed = true;
    this.drop("the connection has been closed");
  }

  #newClient(): pg.Client {
    const client = new pg.Client({ connectionString: this.#url, fallback_application_name: "drover", types });
    return client.on("error", (error) => {
      if (this.#client === client) this.drop(error.message);
    });
  }

  async #open(client: pg.Client): Promise<void> {
    await client.connect();
    await client.query(SETTINGS);
    await this.#prepare(client);
  }

  #watch(client: pg.Client, patienceMs: number): () => void {
    let [moved, quietMs] = [0, 0];
    const tick = (): void => {
      const { bytesRead, bytesWritten } = client.connection.stream as Socket;
      quietMs = bytesRead + bytesWritten === moved ? quietMs + TICK_MS : 0;
      moved = bytesRead + bytesWritten;
      if (quietMs < patienceMs) cancel = this.#clock.after(TICK_MS, tick);
      else this.drop("it does not answer");
    };
    let cancel = this.#clock.after(TICK_MS, tick);
    return () => cancel();
  }
}
