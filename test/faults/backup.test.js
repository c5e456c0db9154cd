import { copyFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { readBackup } from "../../src/store/backup.ts";
import { accessClient } from "../support/access.js";
import { machine } from "../support/manifests.js";
import { newDatabase } from "../support/postgres.js";
import { drover, scratch, startServer } from "../support/server.js";
import { applyAndWait, fleet, guestsIn, SECRET, secret, secretOn } from "./fleet.js";

let server;
let file;
let keyFile;
let taken;
const restore = (backup, ...flags) => drover(["backup", "restore", backup, ...flags]);
const fails = (cause) => ({ code: 1, stderr: expect.stringContaining(cause) });

beforeAll(async () => {
  server = await startServer();
  await applyAndWait(server, fleet);
  [file, keyFile] = ["backup", "key"].map((name) => path.join(scratch(), name));
  copyFileSync(path.join(server.data, "store.key"), keyFile);
  taken = await server.drover(["backup", file]);
});

test("a backup is private, keeps secrets encrypted and says what else a restore needs", () => {
  expect([taken.code, statSync(file).mode & 0o777]).toEqual([0, 0o600]);
  expect(taken.stderr).toMatch(/also needs the key \w{12}.*\n.*admin\.token/);
  const content = gunzipSync(readFileSync(file)).toString();
  expect([content.includes('"web-2"'), content.includes(SECRET)]).toEqual([true, false]);
});

test("a backup that is taken during writes has each of them whole or not at all", async () => {
  const group = (round) => Array.from({ length: 300 }, (_, index) => machine(`m-${index}`, { pool: `none-${round}` }));
  const busy = await startServer();
  await busy.client.apply(group(0));
  let isTaken = false;
  const copy = path.join(scratch(), "backup");
  busy.drover(["backup", copy]).then(() => {
    isTaken = true;
  });
  for (let round = 1; !isTaken; round++) await busy.client.apply(group(round));
  const pools = [];
  await readBackup(
    copy,
    (body) => body.includes('"kind":"Machine","metadata"') && pools.push(JSON.parse(body).spec.pool),
  );
  expect([pools.length, new Set(pools).size]).toEqual([300, 1]);
  await busy.stop();
});

test("nothing is overwritten by accident: not a file by a backup, nor a store by a restore", async () => {
  const results = await Promise.all([
    server.drover(["backup", keyFile]),
    restore(file, "--data", server.data, "--replace"),
    restore(file, "--data", path.join(scratch(), "new")),
  ]);
  expect(results).toMatchObject([fails("is not a backup"), fails("is using"), fails("pass --key-file")]);
});

test.each([
  ["cut short", (bytes) => bytes.subarray(0, -20), "unexpected end"],
  [
    "of a newer format",
    (bytes) => gzipSync(`${gunzipSync(bytes)}`.replace('"format":1', '"format":9')),
    "newer release",
  ],
  ["without its last row", (bytes) => gzipSync(`${gunzipSync(bytes)}`.replace(/.*\n$/, "")), "rows are missing"],
])("a backup that is %s is refused", async (_, spoil, cause) => {
  const spoilt = path.join(scratch(), "spoilt");
  writeFileSync(spoilt, spoil(readFileSync(file)));
  await expect(readBackup(spoilt)).rejects.toThrow(cause);
});

test("a restored server takes over the guests that came after the backup, and the store before it is kept", async () => {
  await applyAndWait(server, [machine("later")]);
  await server.stop();
  const { data } = server;
  const guests = guestsIn(data);
  expect(await restore(file, "--data", data)).toMatchObject(fails("--replace"));
  expect(await restore(file, "--data", data, "--replace")).toMatchObject({ code: 0 });
  const aside = readdirSync(data).find((name) => name.startsWith("replaced-"));
  expect(existsSync(path.join(data, aside, "store.db"))).toBe(true);
  server = await startServer({ data });
  await applyAndWait(server, [machine("later")]);
  expect(guestsIn(data)).toEqual(guests);
});

test("a store moves to PostgreSQL and back with its secrets and guests", async () => {
  await server.stop();
  const { data } = server;
  const guests = guestsIn(data);
  const [url, moving] = [await newDatabase(), path.join(scratch(), "moving")];
  await drover(["backup", moving, "--data", data]);
  const toPostgres = () => restore(moving, "--database", url, "--key-file", keyFile);
  expect([await toPostgres(), await toPostgres()]).toMatchObject([{ code: 0 }, fails("has a store already")]);

  const env = { DROVER_KEY: readFileSync(keyFile, "utf8").trim() };
  const onPostgres = await startServer({ data, env, args: ["--database", url] });
  await applyAndWait(onPostgres, [secret("moved")]);
  expect(await secretOn(onPostgres)).toBe(SECRET);
  await onPostgres.stop();

  await drover(["backup", moving, "--database", url]);
  expect(await restore(moving, "--data", data, "--replace")).toMatchObject({ code: 0 });
  const back = await startServer({ data });
  await applyAndWait(back, [machine("last")]);
  expect([await secretOn(back, "moved"), guestsIn(data)]).toEqual([
    SECRET,
    [expect.stringMatching(/^last /), ...guests],
  ]);

  // The token that the servers shared must not come back with a second move.
  const { token } = await accessClient(back).rotateToken("admin.token", { overlap: "0s" });
  await back.stop();
  await drover(["backup", moving, "--data", data]);
  const second = await newDatabase();
  await restore(moving, "--database", second, "--key-file", keyFile);
  expect((await startServer({ data, env, args: ["--database", second] })).token).toBe(token);
});
