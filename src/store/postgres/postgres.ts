// The store's database in PostgreSQL. Import this lazily: the driver takes a while to load.
import { EventEmitter } from "node:events";
import type pg from "pg";
import { type Clock, systemClock } from "../../runtime/clock.ts";
import type { Batch, Contents } from "../database.ts";
import { refuseNewer } from "../format.ts";
import type { Address, Leader, SharedDatabase, Tail } from "../shared/database.ts";
import { Connection } from "./connection.ts";
import { MIGRATIONS, migrate } from "./schema.ts";
import { APPEND, BEAT, CHANNEL, CLAIM, ENLIST, LEADER, NEWS, READ, SEPARATOR, TAIL } from "./statements.ts";

const PATIENCE_MS = 3000;
const BULK_PATIENCE_MS = 10_000;
const READ_PATIENCE_MS = 60_000;
/** A large batch may take as much longer as it would at a megabyte a second. */
const BYTES_PER_MS = 1000;
const LOG_BYTES = 32 * 2 ** 20;

interface LoggedBatch {
  since: number;
  since_author: number;
  revision: number;
  ids: string;
  revisions: string | null;
  bodies: string;
}

type TailRow = Leader & LoggedBatch & { format: number; newest: number; author: number };

function batchOf({ ids, bodies, revisions, revision }: LoggedBatch): Batch {
  return {
    ids: JSON.parse(`[${ids.replaceAll(SEPARATOR, ",")}]`),
    bodies: ids ? bodies.split(SEPARATOR).map((body) => body || undefined) : [],
    revisions: revisions ? JSON.parse(revisions) : undefined,
    revision,
  };
}

export class PostgresDatabase implements SharedDatabase {
  /** Without the password. */
  readonly name: string;
  /** For who leads. Heartbeats must not queue behind a large batch, which goes by `#bulk`. */
  readonly #control: Connection;
  readonly #bulk: Connection;
  readonly #logBytes: number;
  readonly #news = new EventEmitter();
  /** The epoch that wrote the last batch known here. It tells a database that was put back from one that went on. */
  #author = -1;
  /** The epoch whose lock the control connection holds. */
  #held: number | undefined;

  constructor(url: string, clock: Clock = systemClock, logBytes: number = LOG_BYTES) {
    this.#logBytes = logBytes;
    this.#bulk = new Connection(url, clock, migrate);
    this.#control = new Connection(url, clock, async (client) => {
      this.#held = undefined;
      await migrate(client);
      if (this.#news.eventNames().length === 0) return;
      client.on("notification", ({ payload }) => this.#news.emit(payload === NEWS.server ? payload : NEWS.batch));
      await client.query(`LISTEN ${CHANNEL}`);
    });
    this.name = this.#control.name;
  }

  /** For a process that wants the database to itself, and so refuses one that a server leads. */
  async load(): Promise<Contents> {
    const [leader] = await this.#ask<Leader>("leader", LEADER, []);
    const epoch = leader && !leader.present ? await this.claim(leader) : undefined;
    if (epoch === undefined) throw new Error(`${this.name}: another drover server is using it`);
    return { ...(await this.read()), epoch };
  }

  async read(): Promise<Omit<Contents, "epoch">> {
    const results = await this.#bulk.use(READ_PATIENCE_MS, (client) => client.query({ text: READ, rowMode: "array" }));
    const [, progress, objects] = results as unknown as pg.QueryArrayResult[];
    const [revision, author] = progress?.rows[0] ?? [];
    this.#author = author;
    return { bodies: objects?.rows.flat() ?? [], revision };
  }

  async append({ ids, bodies, revisions, revision }: Batch, epoch: number): Promise<void> {
    // An id may hold what PostgreSQL's text cannot, such as NUL.
    const idsText = ids.map((id) => JSON.stringify(id)).join(SEPARATOR);
    const bodiesText = bodies.join(SEPARATOR);
    const values = [epoch, revision, idsText, bodiesText, revisions && JSON.stringify(revisions), this.#logBytes];
    const { rowCount } = await this.#bulk.use(BULK_PATIENCE_MS + bodiesText.length / BYTES_PER_MS, (client) =>
      client.query({ name: "append", text: APPEND, values }),
    );
    if (!rowCount) throw new Error("the store has been loaded again since");
    this.#author = epoch;
  }

  async tail(revision: number): Promise<Tail> {
    const rows = await this.#ask<TailRow>("tail", TAIL, [revision]);
    const { format, newest, author, since, since_author, epoch, beats, present, address } = rows[0] as TailRow;
    refuseNewer("it", format, MIGRATIONS.length);
    const leader = { epoch, beats, present, address: address ?? undefined };
    if ((since ?? newest) !== revision || (since_author ?? author) !== this.#author) return { leader };
    this.#author = author;
    return { leader, batches: since === null ? [] : rows.map(batchOf) };
  }

  async claim({ epoch, beats }: Leader): Promise<number | undefined> {
    this.#held = (await this.#ask<Leader>("claim", CLAIM, [epoch, beats], BULK_PATIENCE_MS))[0]?.epoch;
    return this.#held;
  }

  async beat(epoch: number, address: Address | undefined): Promise<boolean> {
    return (await this.#ask("beat", BEAT, [epoch, address])).length > 0 && this.#held === epoch;
  }

  resign(): void {
    for (const connection of [this.#control, this.#bulk]) connection.drop("this server has stopped leading");
  }

  /** Notes that this server is there. Resolves to the URLs of all that have been of late. */
  async enlist(url: string): Promise<string[]> {
    return (await this.#ask<Address>("enlist", ENLIST, [url])).map((row) => row.url);
  }

  onNews(listener: () => void): void {
    this.#news.on(NEWS.batch, listener);
  }

  /** Tells that a server has enlisted for the first time. It may fail to. */
  onNewServer(listener: () => void): void {
    this.#news.on(NEWS.server, listener);
  }

  /** A follower that still needed the log reads everything instead. */
  async scrub(): Promise<void> {
    await this.#bulk.use(READ_PATIENCE_MS, async (client) => {
      await client.query("DELETE FROM drover_log");
      await client.query("VACUUM drover_objects, drover_log");
      // Only new files are rid of the old bytes. Waiting for a lock, as behind pg_dump, would hold up the appends.
      await client.query("VACUUM (FULL, SKIP_LOCKED) drover_objects, drover_log");
    });
  }

  async close(): Promise<void> {
    for (const connection of [this.#control, this.#bulk]) connection.close();
  }

  async #ask<Row extends object>(
    name: string,
    text: string,
    values: unknown[],
    patienceMs: number = PATIENCE_MS,
  ): Promise<Row[]> {
    return (await this.#control.use(patienceMs, (client) => client.query<Row>({ name, text, values }))).rows;
  }
}
