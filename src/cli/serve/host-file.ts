// What a host keeps about itself in its data folder. The file is also the lock that gives a folder to one process.
import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import path from "node:path";
import Sqlite from "better-sqlite3";
import type { HostMemory } from "../../agent/uplink.ts";
import type { Orders } from "../../resources/link.ts";
import type { Claim } from "../../resources/wire.ts";
import { rememberRecent } from "../../runtime/memo.ts";

export const HOST_FILE = "host.db";
const USUAL_SHUTDOWN_MS = 60_000;

interface HostRow {
  name: string;
  id: string;
  seen: number;
}

interface Hints {
  servers: string[];
  bindings: Array<[pool: string, host: string]>;
}

export class HostFile implements HostMemory {
  readonly #database: Sqlite.Database;
  /** Of the vms whose shutdown timeout is not the usual one. */
  readonly #timeouts: Map<string, number>;
  readonly #prepared = rememberRecent((statement: string) => this.#database.prepare(statement));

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
    // From here on only hints are written, which are not worth waiting for the disk.
    this.#database.pragma("synchronous = NORMAL");
    this.#timeouts = new Map(this.#database.prepare<[], [string, number]>("SELECT * FROM shutdowns").raw().all());
  }

  /** A copy of the folder has none of the running guests, so the inode tells it from the original. */
  claim(): Claim {
    const { id, seen } = this.#row() as HostRow;
    return { identity: `${id}/${statSync(this.#database.name, { bigint: true }).ino}`, seen };
  }

  saw(revision: number): void {
    this.#tryTo("UPDATE host SET seen = ?", revision);
  }

  note({ vms }: Orders): void {
    for (const order of vms) {
      const { id } = order.tags;
      const timeoutMs = order.order === "keep" ? order.shutdownTimeoutMs : USUAL_SHUTDOWN_MS;
      if (timeoutMs === this.shutdownTimeoutOf(id)) continue;
      const isUsual = timeoutMs === USUAL_SHUTDOWN_MS;
      const stored = isUsual
        ? this.#tryTo("DELETE FROM shutdowns WHERE vm = ?", id)
        : this.#tryTo("REPLACE INTO shutdowns VALUES (?, ?)", id, timeoutMs);
      if (stored && isUsual) this.#timeouts.delete(id);
      else if (stored) this.#timeouts.set(id, timeoutMs);
    }
  }

  /** The servers that an agent was last told of, or the hosts that a server has seen pools bound to. */
  recall<Name extends keyof Hints>(name: Name): Hints[Name] {
    const json = this.#database.prepare<[string], string>("SELECT json FROM hints WHERE name = ?").pluck().get(name);
    return JSON.parse(json ?? "[]");
  }

  remember<Name extends keyof Hints>(name: Name, value: Hints[Name]): void {
    this.#tryTo("REPLACE INTO hints VALUES (?, ?)", name, JSON.stringify(value));
  }

  shutdownTimeoutOf(vmId: string): number {
    return this.#timeouts.get(vmId) ?? USUAL_SHUTDOWN_MS;
  }

  close(): void {
    this.#database.close();
  }

  /** A full disk must not keep a host from its orders, which may be the ones that make room. */
  #tryTo(statement: string, ...values: Array<string | number>): boolean {
    try {
      this.#prepared(statement).run(...values);
      return true;
    } catch {
      return false;
    }
  }

  #row(): HostRow | undefined {
    return this.#database.prepare<[], HostRow>("SELECT * FROM host").get();
  }

  #name(folder: string, name: string | undefined): void {
    this.#database.exec(`
      CREATE TABLE IF NOT EXISTS host (name TEXT, id TEXT, seen INTEGER) STRICT;
      CREATE TABLE IF NOT EXISTS shutdowns (vm TEXT PRIMARY KEY, timeoutMs REAL) STRICT;
      CREATE TABLE IF NOT EXISTS hints (name TEXT PRIMARY KEY, json TEXT) STRICT;
    `);
    const row = this.#row();
    if (name === undefined || row?.name === name) return;
    if (row?.seen) throw new Error(`${folder} is the data folder of host ${row.name}, so it cannot serve ${name}`);
    this.#database.exec("DELETE FROM host");
    this.#database.prepare("INSERT INTO host VALUES (?, ?, 0)").run(name, randomUUID());
  }
}
