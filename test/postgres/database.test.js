// The database alone, on a real PostgreSQL.
import path from "node:path";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { PostgresDatabase } from "../../src/store/postgres/postgres.ts";
import { MIGRATIONS, migrate } from "../../src/store/postgres/schema.ts";
import { SqliteDatabase } from "../../src/store/sqlite.ts";
import { databaseContract } from "../store/contract.js";
import { newDatabase, PASSWORD, sql } from "../support/postgres.js";
import { scratch, until } from "../support/server.js";

describe("SQLite", () =>
  databaseContract(() => {
    const file = path.join(scratch(), "store.db");
    return () => new SqliteDatabase(file);
  }));

describe("PostgreSQL", () =>
  databaseContract(async () => {
    const url = await newDatabase();
    return () => new PostgresDatabase(url);
  }));

function open(url, logBytes) {
  const database = new PostgresDatabase(url, undefined, logBytes);
  onTestFinished(() => database.close());
  return database;
}

const put = (revision, body = "x") => ({ ids: [`row ${revision}`], bodies: [body], revisions: [revision], revision });

test("a follower is told of each batch and tails it, until the bounded log has moved on", async () => {
  const url = await newDatabase();
  const [leader, follower] = [open(url, 5000), open(url)];
  let news = 0;
  follower.onNews(() => news++);
  await follower.read();
  const { epoch } = await leader.load();
  expect(await follower.tail(0)).toMatchObject({ batches: [], leader: { epoch, present: true } });
  const batches = [put(1), { ids: ["row 1"], bodies: [undefined], revisions: [2], revision: 3 }];
  for (const batch of batches) await leader.append(batch, epoch);
  await until(() => news > 0);
  expect((await follower.tail(0)).batches).toEqual(batches);
  for (let revision = 4; revision <= 30; revision++) await leader.append(put(revision, "x".repeat(1000)), epoch);
  expect((await follower.tail(3)).batches).toBeUndefined();
  expect((await sql(url, "SELECT FROM drover_log")).length).toBeLessThan(7);
  expect((await follower.read()).bodies).toHaveLength(27);
  expect((await follower.tail(30)).batches).toEqual([]);
});

test("a database that was put back and has gone on is not taken for the one that a follower knows", async () => {
  const url = await newDatabase();
  const [leader, follower] = [open(url), open(url)];
  await leader.append(put(1), (await leader.load()).epoch);
  await follower.read();
  await sql(url, "TRUNCATE drover_objects, drover_log; UPDATE drover_progress SET revision = 0, author = 0");
  const { epoch } = await leader.load();
  for (const revision of [1, 2]) await leader.append(put(revision, "other"), epoch);
  expect((await follower.tail(1)).batches).toBeUndefined();
});

test("of servers that start and claim together one wins, and a heartbeat since defeats a claim", async () => {
  const url = await newDatabase();
  const servers = [open(url), open(url), open(url)];
  const [{ leader: vacant }] = await Promise.all(servers.map((server) => server.tail(0)));
  const epochs = await Promise.all(servers.map((server) => server.claim(vacant)));
  expect(epochs.filter(Boolean)).toHaveLength(1);
  const [winner, epoch, other] = [servers[epochs.findIndex(Boolean)], epochs.find(Boolean), open(url)];
  const { leader: seen } = await other.tail(0);
  expect(await winner.beat(epoch, { url: "http://a" })).toBe(true);
  expect(await other.claim(seen)).toBeUndefined();
  expect(await other.claim((await other.tail(0)).leader)).toBeGreaterThan(epoch);
  expect(await winner.beat(epoch)).toBe(false);
  await expect(winner.append(put(1), epoch)).rejects.toThrow("loaded again");
});

test("an older format is migrated whole or not at all, and a newer one is refused", async () => {
  const url = await newDatabase();
  const running = open(url);
  await running.append(put(1, "one"), (await running.load()).epoch);
  async function migrateTo(step) {
    const client = new pg.Client(url);
    await client.connect();
    await migrate(client, [...MIGRATIONS, step]).finally(() => client.end());
  }
  await expect(migrateTo("DELETE FROM drover_objects; SELECT nonsense()")).rejects.toThrow("nonsense");
  await migrateTo("UPDATE drover_objects SET body = upper(body)");
  expect(await sql(url, "SELECT body FROM drover_objects")).toEqual([{ body: "ONE" }]);
  const refusal = `has format ${MIGRATIONS.length + 1}, and this drover reads up to ${MIGRATIONS.length}`;
  await expect(open(url).read()).rejects.toThrow(refusal);
  await expect(running.tail(1)).rejects.toThrow(refusal);
});

test("a database that cannot hold all text is refused", async () => {
  const url = await newDatabase("ENCODING 'LATIN1' TEMPLATE template0");
  await expect(open(url).read()).rejects.toThrow("its encoding is LATIN1");
});

test("no error shows a password, however the URL is mistyped", async () => {
  const url = await newDatabase();
  const cases = [
    [url.replace(PASSWORD, `${PASSWORD}x`), "password authentication failed"],
    [`${url}x?password=${PASSWORD}`, "does not exist"],
    [url.replace("postgres:", "mysql:"), "must be a URL like"],
    [url.replace(PASSWORD, `12/${PASSWORD}`), "percent-encoded"],
    [url.replace(PASSWORD, `a#${PASSWORD}`), "percent-encoded"],
    [url.replace(/:\d+\//, ":port/"), "must be a URL like"],
    [`${url}?sslrootcert=${scratch()}/absent.crt`, "absent.crt, which cannot be read"],
  ];
  for (const [mistyped, cause] of cases) {
    const error = await (async () => open(mistyped).read())().catch((thrown) => thrown);
    expect(error.message).toContain(cause);
    expect(error.stack + JSON.stringify(error) + error.cause).not.toContain(PASSWORD);
  }
});
