import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { systemClock as clock } from "../../src/runtime/clock.ts";
import { Keyring, parseKeys } from "../../src/store/keyring.ts";
import { isHalfRotated, rotateKey } from "../../src/store/rotation.ts";
import { Store } from "../../src/store/store.ts";
import { silentLog } from "../support/log.js";
import { newDatabase, sql } from "../support/postgres.js";
import { scratch, startServer, until } from "../support/server.js";
import { applyAndWait, fleet, guestsIn, SECRET, secret, secretOn } from "./fleet.js";

const newKey = () => randomBytes(32).toString("base64");
const sealedIn = (text) => text.match(/aes-256-gcm:[\w+/]{16}/g) ?? [];

test("a key must be 32 bytes in base64, and an error never shows it", () => {
  expect(parseKeys(`${newKey()}, ${newKey()}\r\n`, "DROVER_KEY").map(({ length }) => length)).toEqual([32, 32]);
  for (const wrong of [" ", "hunter2", randomBytes(32).toString("hex"), randomBytes(33).toString("base64")])
    expect(() => parseKeys(wrong, "DROVER_KEY")).toThrow(/^DROVER_KEY must hold 32 bytes in base64, as from [-\w ]+$/);
});

test("a crash after any step of a rotation leaves a store that opens, and that can finish it", async () => {
  // A fake disk, of which a copy is kept after each write.
  const crashes = [];
  function open(disk, onWrite = () => {}) {
    const keyring = new Keyring(disk.keys);
    keyring.save = async (keys) => onWrite(Object.assign(disk, { keys }));
    const database = {
      load: async () => ({ bodies: Object.values(disk.rows), revision: disk.revision, epoch: 1 }),
      async append({ ids, bodies, revision }) {
        const rows = { ...disk.rows, ...Object.fromEntries(ids.map((id, index) => [id, bodies[index]])) };
        onWrite(Object.assign(disk, { rows, revision }));
      },
      close: async () => {},
    };
    return Store.open({ clock, log: silentLog }, database, keyring);
  }
  const oldKey = randomBytes(32);
  const store = await open({ keys: [oldKey], rows: {}, revision: 0 }, (disk) => crashes.push({ ...disk }));
  const put = (draft, name) => draft.put(secret(name));
  await store.writeDurably((draft) => Array.from({ length: 1100 }, (_, index) => put(draft, `s-${index}`)));
  const rotating = rotateKey(clock, store);
  await store.writeDurably((draft) => put(draft, "meanwhile"));
  await rotating;
  expect(crashes.length).toBeGreaterThanOrEqual(6);
  for (const disk of crashes.slice(1)) {
    const revived = await open(disk);
    if (isHalfRotated(revived.keyring)) await rotateKey(clock, revived);
    expect([disk.keys.length, disk.keys[0].equals(oldKey)]).toEqual([1, false]);
    expect((await open(disk)).head.size({ kind: "Secret" })).toBeGreaterThanOrEqual(1100);
  }
});

test("after a rotation no file has anything that the old key opens, and no guest has noticed", async () => {
  const server = await startServer();
  const { data } = server;
  await applyAndWait(server, [...fleet, secret("large", "x".repeat(50_000))]);
  await server.drover(["delete", "secret", "large"]);
  const files = () => readdirSync(data, { recursive: true }).map((name) => path.join(data, name));
  const allBytes = () =>
    files()
      .flatMap((file) => (statSync(file).isFile() ? readFileSync(file, "latin1") : []))
      .join();
  const keyFile = path.join(data, "store.key");
  const [oldKey, oldRows, guests] = [readFileSync(keyFile, "utf8").trim(), sealedIn(allBytes()), guestsIn(data)];
  expect(oldRows.length).toBeGreaterThan(2);
  expect((await server.drover(["key", "rotate"])).stdout).toContain("2 rows encrypted again");
  await server.kill();
  expect([oldKey, ...oldRows].filter((old) => allBytes().includes(old))).toEqual([]);
  expect(statSync(keyFile).mode & 0o777).toBe(0o600);
  const withOldKey = startServer({ data, env: { DROVER_KEY: oldKey } });
  await expect(withOldKey).rejects.toThrow("this key does not open");
  expect([await secretOn(await startServer({ data })), guestsIn(data)]).toEqual([SECRET, guests]);
});

test("servers on PostgreSQL change their key one at a time, and then do without the old one", async () => {
  const [url, old, fresh] = [await newDatabase(), newKey(), newKey()];
  const start = (key, data = scratch()) => startServer({ data, env: { DROVER_KEY: key }, args: ["--database", url] });
  await expect(start("")).rejects.toThrow("PostgreSQL needs DROVER_KEY");
  const first = await start(old);
  await first.client.apply([secret("db")]);
  const second = await start(`${fresh},${old}`);
  expect((await second.drover(["key", "rotate"])).stderr).toContain("first restart each server");
  await first.stop();
  await until(() => second.client.apply([secret("between")]));
  // The newer key is not used before the rotation, so a server that lacks it still reads everything.
  const third = await start(old);
  expect(await secretOn(third, "between")).toBe(SECRET);
  await third.stop();

  const follower = await start(`${fresh},${old}`, first.data);
  const stored = async () =>
    JSON.stringify(await sql(url, "SELECT body FROM drover_objects UNION SELECT bodies FROM drover_log"));
  const oldRows = sealedIn(await stored());
  expect([oldRows.length > 2, (await follower.drover(["key", "rotate"])).code]).toEqual([true, 0]);
  await second.stop();
  await until(() => follower.client.apply([secret("after")]));
  expect(sealedIn(await stored()).filter((row) => oldRows.includes(row))).toEqual([]);
  const last = await start(fresh, second.data);
  expect([await secretOn(last), await secretOn(last, "after")]).toEqual([SECRET, SECRET]);
});
