// The tables, and the number of their format.
import type pg from "pg";
import { refuseNewer } from "../format.ts";

/** Step N takes a database of format N to format N + 1. Released steps never change. */
export const MIGRATIONS: readonly string[] = [
  `
    CREATE TABLE drover_format (format integer PRIMARY KEY);
    INSERT INTO drover_format VALUES (0);
    CREATE TABLE drover_objects (
      id text COLLATE "C" PRIMARY KEY, position bigint GENERATED ALWAYS AS IDENTITY, body text NOT NULL
    ) WITH (fillfactor = 70, toast_tuple_target = 8160);

    -- An append and a new epoch both lock this row. The author is the epoch of the last append.
    CREATE TABLE drover_progress (
      one boolean PRIMARY KEY, epoch bigint NOT NULL, revision bigint NOT NULL, author bigint NOT NULL, logged bigint NOT NULL
    );
    INSERT INTO drover_progress VALUES (true, 0, 0, 0, 0);

    -- A row of its own, so that a long append holds up no heartbeat.
    CREATE TABLE drover_leader (one boolean PRIMARY KEY, epoch bigint NOT NULL, beats bigint NOT NULL, address jsonb);
    INSERT INTO drover_leader VALUES (true, 0, 0);
    CREATE TABLE drover_servers (url text PRIMARY KEY, seen timestamptz NOT NULL);

    -- Each batch with the revision and author that it follows on, and the bytes that had been logged with it.
    CREATE TABLE drover_log (
      logged bigint PRIMARY KEY, since bigint NOT NULL, since_author bigint NOT NULL, revision bigint NOT NULL,
      ids text NOT NULL, revisions text, bodies text NOT NULL
    );
    CREATE INDEX ON drover_log (revision);
    ALTER TABLE drover_log ALTER ids SET STORAGE EXTERNAL, ALTER revisions SET STORAGE EXTERNAL, ALTER bodies SET STORAGE EXTERNAL;
  `,
];

async function formatOf(client: pg.Client): Promise<number> {
  // Unlike to_regclass, this sees a table that another server has made while this one waited for the lock.
  const tables = await client.query(
    "SELECT FROM pg_tables WHERE tablename = 'drover_format' AND schemaname = ANY (current_schemas(false))",
  );
  return tables.rowCount ? (await client.query("SELECT format FROM drover_format")).rows[0].format : 0;
}

/** Servers that start together take turns, and a step that fails leaves the database as it was. */
export async function migrate(client: pg.Client, migrations: readonly string[] = MIGRATIONS): Promise<void> {
  if ((await formatOf(client)) === migrations.length) return;
  const { server_encoding: encoding } = (await client.query("SHOW server_encoding")).rows[0];
  if (encoding !== "UTF8" && encoding !== "SQL_ASCII")
    throw new Error(`its encoding is ${encoding}, which cannot hold all text; create it with ENCODING 'UTF8'`);
  await client.query("BEGIN; SELECT pg_advisory_xact_lock(hashtext('drover'), 0)");
  const format = await formatOf(client);
  refuseNewer("it", format, migrations.length);
  await client.query(
    `${migrations.slice(format).join(";")}; UPDATE drover_format SET format = ${migrations.length}; COMMIT`,
  );
}
