import { createWriteStream, existsSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import path from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { findConnection } from "../../client/connection.ts";
import { Transport } from "../../client/transport.ts";
import { BACKUP_PATH } from "../../resources/operations.ts";
import { systemClock, timestamp } from "../../runtime/clock.ts";
import { moveDurably, PRIVATE_FILE } from "../../runtime/durable-file.ts";
import { backupStream, readBackup } from "../../store/backup.ts";
import type { Contents } from "../../store/database.ts";
import { SqliteDatabase } from "../../store/sqlite.ts";
import { STORE_FILE } from "../serve/data-folder.ts";
import type { StoreOptions } from "../syntax/operations.ts";
import { counted, print, tell } from "../terminal.ts";

async function contentsOf({ data = "", database: url }: StoreOptions): Promise<Omit<Contents, "epoch">> {
  if (url) {
    const database = new (await import("../../store/postgres/postgres.ts")).PostgresDatabase(url);
    return database.read().finally(() => database.close());
  }
  const file = path.join(data, STORE_FILE);
  if (!existsSync(file)) throw new Error(`${data} has no ${STORE_FILE}`);
  const database = new SqliteDatabase(file);
  return database.load().finally(() => database.close());
}

async function sourceOf(options: StoreOptions): Promise<Readable> {
  if (!options.data && !options.database)
    return new Transport(findConnection()).open({ method: "GET", path: BACKUP_PATH });
  const { bodies, revision } = await contentsOf(options);
  if (bodies.length === 0) throw new Error("that store is empty");
  return backupStream({ takenAt: timestamp(systemClock), revision, rows: bodies.length }, bodies);
}

async function refuseToReplace(file: string): Promise<void> {
  const there = statSync(file, { throwIfNoEntry: false });
  if (there?.isFile() === false) throw new Error(`${file} is not a file; name the file that the backup is to become`);
  if (!there?.size) return;
  await readBackup(file).catch((cause) => {
    throw new Error(`${file} exists and is not a backup, so it was left alone`, { cause });
  });
}

export async function takeBackup(file: string, options: StoreOptions): Promise<void> {
  await refuseToReplace(file);
  const draft = `${file}.${process.pid}.part`;
  try {
    await pipeline(await sourceOf(options), createWriteStream(draft, { flags: "wx", mode: PRIVATE_FILE, flush: true }));
    const { rows, revision, key } = await readBackup(draft);
    await moveDurably(draft, file);
    print(`${file}: ${counted(rows, "row")} at revision ${revision}`);
    tell(
      `A restore also needs the key${key ? ` ${key}` : ""}, from store.key or DROVER_KEY; keep it apart from the backup.\n` +
        "Not in the backup: guests' disks, and admin.token, tls.crt and tls.key, which clients and agents know the server by.",
    );
  } finally {
    await rm(draft, { force: true });
  }
}
