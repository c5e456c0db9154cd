// The SQLite file itself. Every call blocks, so this runs in a thread of its own.
import { existsSync, writeFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import Sqlite from "better-sqlite3";
import type { Batch, Contents } from "./database.ts";
import { refuseNewer } from "./format.ts";
import { DamagedStoreError, Mark, refuseLostWrites } from "./sqlite-damage.ts";

/** What the log shrinks back to after a large commit. */
const LOG_BYTES = 16 * 2 ** 20;

/** SQLite checks the structure of a file, but not what a row holds. */
function checksum(id: string | number, body: string | number): number {
  return crc32(`${body}`, crc32(`${id}`)) | 0;
}

function explain(file: string, error: unknown): unknown {
  if (!(error instanceof Sqlite.SqliteError)) return error;
  if (/^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(error.code)) return new DamagedStoreError(file, error.message);
  const cause = error.code === "SQLITE_BUSY" ? "another drover server is using it" : error.message;
  return new Error(`cannot open ${file}: ${cause}`, { cause: error });
}

/** Step N takes a file of format N to format N + 1. Released steps never change. */
export const MIGRATIONS: ReadonlyArray<(database: Sqlite.Database) => void> = [
  (database) =>
    database.exec(`
      CREATE TABLE objects (id TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;
      CREATE TABLE progress (epoch INTEGER NOT NULL, revision INTEGER NOT NULL) STRICT;
      INSERT INTO progress VALUES (0, 0);
    `),
  (database) =>
    database.exec(`
      ALTER TABLE objects ADD COLUMN sum INTEGER;
      ALTER TABLE progress ADD COLUMN sum INTEGER;
      UPDATE objects SET sum = checksum(id, body);
      UPDATE progress SET sum = checksum(epoch, revision);
    `),
];

export class SqliteFile {
  readonly #database: Sqlite.Database;
  readonly #mark: Mark;
  readonly #append: (batch: Batch, epoch: number) => void;

  constructor(file: string, migrations = MIGRATIONS) {
    this.#mark = new Mark(file);
    let database: Sqlite.Database | undefined;
    try {
      refuseLostWrites(file, this.#mark);
      // The folder may be one that others can read. SQLite gives its log the file's mode.
      if (!existsSync(file)) writeFileSync(file, "", { mode: 0o600, flag: "a" });
      database = new Sqlite(file, { timeout: 0 });
      this.#database = database;
      database.function("checksum", checksum);
      // The lock is the kernel's, so it dies with the process.
      database.pragma("locking_mode = EXCLUSIVE");
      database.pragma("journal_mode = WAL");
      database.pragma(`journal_size_limit = ${LOG_BYTES}`);
      database.pragma("synchronous = FULL");
      if (database.pragma("integrity_check(1)", { simple: true }) !== "ok")
        throw new DamagedStoreError(file, "it fails SQLite's integrity check");
      database.transaction(() => this.#migrate(file, migrations)).exclusive();
      this.#append = this.#prepareAppend();
    } catch (error) {
      database?.close();
      throw explain(file, error);
    }
  }

  /** `handOver` sees the rows read so far after each one, and may take them out of the list. */
  load(handOver?: (bodies: string[]) => void): Contents {
    try {
      const contents = this.#database.transaction(() => ({ ...this.#takeEpoch(), bodies: this.#bodies(handOver) }))();
      this.#mark.write(contents.revision);
      return contents;
    } catch (error) {
      throw explain(this.#database.name, error);
    }
  }

  append(batch: Batch, epoch: number): void {
    this.#append(batch, epoch);
    this.#mark.write(batch.revision);
  }

  /** Free pages and the log keep what rows once held. */
  scrub(): void {
    this.#database.exec("VACUUM");
    this.#database.pragma("wal_checkpoint(TRUNCATE)");
  }

  close(): void {
    this.#database.close();
    this.#mark.close();
  }

  #prepareAppend(): (batch: Batch, epoch: number) => void {
    const database = this.#database;
    const advance = database.prepare("UPDATE progress SET revision = ?, sum = ? WHERE epoch = ?");
    const put = database.prepare(
      "INSERT INTO objects VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body, sum = excluded.sum",
    );
    const remove = database.prepare("DELETE FROM objects WHERE id = ?");
    return database.transaction(({ ids, bodies, revision }: Batch, epoch: number) => {
      if (advance.run(revision, checksum(epoch, revision), epoch).changes === 0)
        throw new Error("the store has been loaded again since");
      ids.forEach((id, index) => {
        const body = bodies[index];
        if (body === undefined) remove.run(id);
        else put.run(id, body, checksum(id, body));
      });
    });
  }

  #takeEpoch(): Omit<Contents, "bodies"> {
    const last = this.#database
      .prepare<[], Record<"epoch" | "revision" | "sum", number>>("SELECT * FROM progress")
      .get();
    if (!last || last.sum !== checksum(last.epoch, last.revision))
      throw new DamagedStoreError(this.#database.name, "its revision fails its checksum");
    this.#database.exec("UPDATE progress SET epoch = epoch + 1, sum = checksum(epoch + 1, revision)");
    return { epoch: last.epoch + 1, revision: last.revision };
  }

  #bodies(handOver?: (bodies: string[]) => void): string[] {
    const rows = this.#database.prepare<[], [string, string, number]>(
      "SELECT id, body, sum FROM objects ORDER BY rowid",
    );
    const bodies: string[] = [];
    for (const [id, body, sum] of rows.raw().iterate()) {
      if (sum !== checksum(id, body))
        throw new DamagedStoreError(this.#database.name, `the row ${JSON.stringify(id)} fails its checksum`);
      bodies.push(body);
      handOver?.(bodies);
    }
    return bodies;
  }

  #migrate(file: string, migrations: typeof MIGRATIONS): void {
    const format = this.#database.pragma("user_version", { simple: true }) as number;
    refuseNewer(file, format, migrations.length);
    for (const migrate of migrations.slice(format)) migrate(this.#database);
    if (format < migrations.length) this.#database.pragma(`user_version = ${migrations.length}`);
  }
}
