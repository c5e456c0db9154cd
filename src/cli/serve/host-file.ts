// What a host keeps about itself in its data folder. The file is also the lock that gives a folder to one process.
import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import path from "node:path";
import Sqlite from "better-sqlite3";
import type { HostMemory } from "../../agent/uplink.ts";
import type { Claim } from "../../resources/wire.ts";

export const HOST_FILE = "host.db";

interface HostRow {
  name: string;
  id: string;
  seen: number;
}

export class HostFile implements HostMemory {
  readonly #database: Sqlite.Database;
  readonly #saw: Sqlite.Statement<[number]>;

  /** Until a server has taken the host, its name may still change. */
  constructor(folder: string, name?: string) {
    const file = path.join(folder, HOST_FILE);
    this.#database = new Sqlite(file, { timeout: 0 });
    try {
      // The lock is the kernel's, so it dies with the process.
      this.#database.pragma("locking_mode = EXCLUSIVE");
      this.#database.pragma("journal_mode = WAL");
      this.#database.pragma("synchronous = FULL");
      this.#database.transaction(() => this.#name(folder, name)).exclusive();
    } catch (error) {
      this.#database.close();
      if (!(error instanceof Sqlite.SqliteError)) throw error;
      const isBusy = error.code === "SQLITE_BUSY";
      throw new Error(isBusy ? `a drover agent or server is using ${folder}` : `cannot open ${file}: ${error.message}`);
    }
    // From here on only a hint is written, which is not worth waiting for the disk.
    this.#database.pragma("synchronous = NORMAL");
    this.#saw = this.#database.prepare("UPDATE host SET seen = ?");
  }

  /** A copy of the folder has none of the running guests, so the inode tells it from the original. */
  claim(): Claim {
    const { id, seen } = this.#row() as HostRow;
    return { identity: `${id}/${statSync(this.#database.name, { bigint: true }).ino}`, seen };
  }

  saw(revision: number): void {
    try {
      this.#saw.run(revision);
    } catch {
      // A full disk must not keep a host from its orders, which may be the ones that make room.
    }
  }

  close(): void {
    this.#database.close();
  }

  #row(): HostRow | undefined {
    return this.#database.prepare<[], HostRow>("SELECT * FROM host").get();
  }

  #name(folder: string, name: string | undefined): void {
    this.#database.exec("CREATE TABLE IF NOT EXISTS host (name TEXT, id TEXT, seen INTEGER) STRICT");
    const row = this.#row();
    if (name === undefined || row?.name === name) return;
    if (row?.seen) throw new Error(`${folder} is the data folder of host ${row.name}, so it cannot serve ${name}`);
    this.#database.exec("DELETE FROM host");
    this.#database.prepare("INSERT INTO host VALUES (?, ?, 0)").run(name, randomUUID());
  }
}
