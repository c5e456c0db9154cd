// Damage that SQLite itself passes over: it takes an empty file for a new one, and drops a log from its first bad frame on.
import { closeSync, constants, existsSync, openSync, readFileSync, rmSync, statSync, writeSync } from "node:fs";
import Sqlite from "better-sqlite3";

const MARK_DIGITS = 16;

export class DamagedStoreError extends Error {
  constructor(file: string, cause: string, wayOut: string = `move ${file}* away to start empty`) {
    super(
      `${file} is damaged: ${cause}. It was not used, and guests keep running. ` +
        `Run drover backup restore FILE --replace, or ${wayOut}`,
    );
  }
}

/**
 * The last revision that was stored, in a file of its own. It is written after each commit and never flushed, so a
 * power cut can leave it behind the database, and nothing but damage can leave it ahead.
 */
export class Mark {
  readonly #file: string;
  #descriptor: number | undefined;

  constructor(databaseFile: string) {
    this.#file = `${databaseFile}-mark`;
  }

  read(): number {
    return (existsSync(this.#file) && Number(readFileSync(this.#file, "utf8"))) || 0;
  }

  write(revision: number): void {
    try {
      this.#descriptor ??= openSync(this.#file, constants.O_WRONLY | constants.O_CREAT, 0o600);
      writeSync(this.#descriptor, String(revision).padStart(MARK_DIGITS, "0"), 0);
    } catch {
      // The commit stands all the same, and a mark that lags accuses nobody.
    }
  }

  remove(): void {
    rmSync(this.#file, { force: true });
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}

/** A connection that may write would fold what is left of the log into the file, and delete the rest. */
function revisionIn(file: string): number {
  const database = new Sqlite(file, { readonly: true, timeout: 0 });
  try {
    return database.prepare<[], number>("SELECT revision FROM progress").pluck().get() ?? 0;
  } finally {
    database.close();
  }
}

/** For before the file is opened to write. A file that is missing, or older and without a log, is the operator's doing. */
export function refuseLostWrites(file: string, mark: Mark): void {
  const log = `${file}-wal`;
  const stored = mark.read();
  const [bytes, logBytes] = [file, log].map((each) => statSync(each, { throwIfNoEntry: false })?.size);
  if (bytes === 0 && (stored > 0 || logBytes)) throw new DamagedStoreError(file, "it is empty");
  if (bytes === undefined || logBytes === undefined) mark.remove();
  else if (stored > 0 && revisionIn(file) < stored) {
    throw new DamagedStoreError(
      file,
      `its log, ${log}, has lost writes that were acknowledged`,
      `delete ${file}-mark to go on without them`,
    );
  }
}
