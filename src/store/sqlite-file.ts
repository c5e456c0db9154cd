// The SQLite file itself. Every call blocks, so this runs in a thread of its own.
import Sqlite from "better-sqlite3";
import type { Batch, Contents } from "./database.ts";

/** Step N takes a file of format N to format N + 1. Released steps never change. */
export const MIGRATIONS: ReadonlyArray<(database: Sqlite.Database) => void> = [
  (database) =>
    database.exec(`
      CREATE TABLE objects (id TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;
      CREATE TABLE progress (epoch INTEGER NOT NULL, revision INTEGER NOT NULL) STRICT;
      INSERT INTO progress VALUES (0, 0);
    `),
];

export class SqliteFile {
  readonly #database: Sqlite.Database;
  readonly #append: (batch: Batch, epoch: number) => void;

  constructor(file: string, migrations = MIGRATIONS) {
    const database = new Sqlite(file, { timeout: 0 });
    this.#database = database;
    try {
      // The lock is the kernel's, so it dies with the process.
      database.pragma("locking_mode = EXCLUSIVE");
      database.pragma("journal_mode = WAL");
      database.pragma("synchronous = FULL");
      database.transaction(() => this.#migrate(file, migrations)).exclusive();
    } catch (error) {
      database.close();
      if (!(error instanceof Sqlite.SqliteError)) throw error;
      const cause = error.code === "SQLITE_BUSY" ? "another drover server is using it" : error.message;
      throw new Error(`cannot open ${file}: ${cause}`, { cause: error });
    }
    const advance = database.prepare("UPDATE progress SET revision = ? WHERE epoch = ?");
    const put = database.prepare("INSERT INTO objects VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body");
    const remove = database.prepare("DELETE FROM objects WHERE id = ?");
    this.#append = database.transaction(({ ids, bodies, revision }: Batch, epoch: number) => {
      if (advance.run(revision, epoch).changes === 0) throw new Error("the store has been loaded again since");
      ids.forEach((id, index) => {
        if (bodies[index] === undefined) remove.run(id);
        else put.run(id, bodies[index]);
      });
    });
  }

  load(): Contents {
    const progress = this.#database
      .prepare<[], Omit<Contents, "bodies">>("UPDATE progress SET epoch = epoch + 1 RETURNING epoch, revision")
      .all()[0];
    if (!progress) throw new Error(`${this.#database.name} is damaged: it has no revision`);
    const bodies = this.#database.prepare<[], string>("SELECT body FROM objects ORDER BY rowid").pluck().all();
    return { ...progress, bodies };
  }

  append(batch: Batch, epoch: number): void {
    this.#append(batch, epoch);
  }

  close(): void {
    this.#database.close();
  }

  #migrate(file: string, migrations: typeof MIGRATIONS): void {
    const format = this.#database.pragma("user_version", { simple: true }) as number;
    if (format > migrations.length) {
      throw new Error(
        `${file} has format ${format}, and this drover reads up to ${migrations.length}; use a newer release`,
      );
    }
    for (const migrate of migrations.slice(format)) migrate(this.#database);
    if (format < migrations.length) this.#database.pragma(`user_version = ${migrations.length}`);
  }
}
