// The backup is read and decrypted whole before anything changes, and then stored in one append.
import { existsSync, readFileSync } from "node:fs";
import { mkdir, mkdtemp, readdir } from "node:fs/promises";
import path from "node:path";
import { beginRecovery } from "../../reconcile/hosts/recovery.ts";
import { keyOf } from "../../resources/object.ts";
import type { Row } from "../../resources/records.ts";
import { moveDurably } from "../../runtime/durable-file.ts";
import { type Heading, readBackup } from "../../store/backup.ts";
import { decodeRow, encodeRow } from "../../store/codec.ts";
import type { Batch, Database } from "../../store/database.ts";
import { Keyring, parseKeys, SEALED } from "../../store/keyring.ts";
import { SqliteDatabase } from "../../store/sqlite.ts";
import { State } from "../../store/state.ts";
import { dataFolderAt, KEY_FILE, keyringIn, STORE_FILE } from "../serve/data-folder.ts";
import { HostFile } from "../serve/host-file.ts";
import type { RestoreOptions } from "../syntax/operations.ts";
import { counted, print, tell } from "../terminal.ts";

/** Clients may remember revisions from after the backup. Those must never come to mean other writes. */
const REVISIONS_SKIPPED = 100_000_000;

function keyringFor(folder: string | undefined, { keyFile }: RestoreOptions): Keyring | undefined {
  const given = process.env.DROVER_KEY;
  if (given && !keyFile) return new Keyring(parseKeys(given, "DROVER_KEY"), "DROVER_KEY");
  const own = folder && path.join(folder, KEY_FILE);
  const file = keyFile ?? (own && existsSync(own) ? own : undefined);
  if (!file) return undefined;
  return new Keyring(parseKeys(readFileSync(file, "utf8"), file), "a file, and pass --key-file");
}

/** With the recovery already begun, so that no way of starting the server can miss it. */
function batchOf(bodies: string[], { revision, key }: Heading, keyring: Keyring | undefined): Batch {
  if (!keyring && bodies.some((body) => body.startsWith(SEALED)))
    throw new Error(`the backup's secrets need its key${key ? ` ${key}` : ""}; pass --key-file or set DROVER_KEY`);
  const keys = keyring ?? new Keyring([]);
  const rows = new Map<string, Row | undefined>();
  for (const body of bodies) {
    const row = decodeRow(body, keys);
    rows.set(`${row.kind}/${keyOf(row.metadata)}`, row);
  }
  const state = new State();
  state.reset(rows.values() as Iterable<Row>, revision + REVISIONS_SKIPPED);
  state.onWrite((changes) => {
    for (const { kind, key, after } of changes) rows.set(`${kind}/${key}`, after);
  });
  state.write((draft) => beginRecovery(draft, new Set()));
  const encoded = Array.from(rows.values(), (row) => row && encodeRow(row, keys));
  return { ids: [...rows.keys()], bodies: encoded, revision: state.revision };
}

async function fill(database: Database, batch: Batch): Promise<void> {
  try {
    const { bodies, epoch } = await database.load();
    if (bodies.length > 0) throw new Error("that database has a store already; restore into a new one");
    await database.append(batch, epoch);
  } finally {
    await database.close();
  }
}

async function moveAside(folder: string, names: string[]): Promise<void> {
  const aside = await mkdtemp(path.join(folder, "replaced-"));
  // The file goes before its log: without the log it would pass for a whole store.
  for (const name of names.sort()) await moveDurably(path.join(folder, name), path.join(aside, name));
  tell(`${names.join(", ")} moved to ${aside}`);
}

async function fillFolder(folder: string, batch: Batch, keys: Buffer[] | undefined, replace: boolean): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const lock = new HostFile(folder);
  try {
    const keyFile = path.join(folder, KEY_FILE);
    const keyText = keys?.map((key) => key.toString("base64")).join("\n") ?? "";
    const isNewKey = keys && !(existsSync(keyFile) && readFileSync(keyFile, "utf8").trim() === keyText);
    const names = (await readdir(folder)).filter(
      (name) => name.startsWith(STORE_FILE) || (isNewKey && name === KEY_FILE),
    );
    if (names.length > 0 && !replace)
      throw new Error(`${folder} has ${names.join(", ")} already; --replace moves that aside`);
    if (names.length > 0) await moveAside(folder, names);
    if (isNewKey) await keyringIn(keyFile, keyText).save?.(keys);
    await fill(new SqliteDatabase(path.join(folder, STORE_FILE)), batch);
  } finally {
    lock.close();
  }
}

export async function restoreBackup(file: string, options: RestoreOptions): Promise<void> {
  const { database: url, keyFile, replace = false } = options;
  if (url && replace) throw new Error("--replace is for a data folder; on PostgreSQL, restore into a new database");
  const folder = dataFolderAt(options.data, "drover");
  const bodies: string[] = [];
  const heading = await readBackup(file, (body) => bodies.push(body));
  const keyring = keyringFor(url ? undefined : folder, options);
  const batch = batchOf(bodies, heading, keyring);
  if (url) await fill(new (await import("../../store/postgres/postgres.ts")).PostgresDatabase(url), batch);
  else await fillFolder(folder, batch, keyFile ? keyring?.keys : undefined, replace);
  print(`${counted(heading.rows, "row")} restored${url ? "" : ` in ${folder}`}, as of ${heading.takenAt}`);
  if (url || (process.env.DROVER_KEY && !keyFile)) tell("The server needs the backup's key in DROVER_KEY.");
  tell(
    "It will take over the guests that it finds, and start nothing new until each host has reported or been fenced.",
  );
}
