import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { SqliteDatabase } from "../../src/store/sqlite.ts";
import { MIGRATIONS, SqliteFile } from "../../src/store/sqlite-file.ts";
import { scratch } from "../support/server.js";

const newFile = () => path.join(scratch(), "store.db");

function fileWithOneRow() {
  const name = newFile();
  const file = new SqliteFile(name);
  file.append({ ids: ["a"], bodies: ["one"], revision: 1 }, file.load().epoch);
  file.close();
  return name;
}

test("what was appended is loaded again in order, and an old epoch cannot append", async () => {
  const database = new SqliteDatabase(newFile());
  const { epoch } = await database.load();
  await database.append({ ids: ["b", "a", "c"], bodies: ["1", "2", "3"], revision: 3 }, epoch);
  await database.append({ ids: ["b", "c"], bodies: ["4", undefined], revision: 5 }, epoch);
  expect(await database.load()).toEqual({ bodies: ["4", "2"], revision: 5, epoch: epoch + 1 });
  await expect(database.append({ ids: ["a"], bodies: [undefined], revision: 6 }, epoch)).rejects.toThrow(
    "loaded again",
  );
  await database.close();
});

test("an older format is migrated, and a newer one is refused", () => {
  const name = fileWithOneRow();
  const next = new SqliteFile(name, [
    ...MIGRATIONS,
    (database) => database.exec("UPDATE objects SET body = upper(body), sum = checksum(id, upper(body))"),
  ]);
  expect(next.load().bodies).toEqual(["ONE"]);
  next.close();
  expect(() => new SqliteFile(name)).toThrow(`has format ${MIGRATIONS.length + 1}`);
});

test("a migration that fails leaves the file as it was", () => {
  const name = fileWithOneRow();
  const broken = (database) => database.exec("DELETE FROM objects; SELECT nonsense()");
  expect(() => new SqliteFile(name, [...MIGRATIONS, broken])).toThrow("nonsense");
  const file = new SqliteFile(name);
  expect(file.load().bodies).toEqual(["one"]);
  file.close();
});

test("a file that is no database is refused by name", () => {
  const name = newFile();
  writeFileSync(name, "x".repeat(4096));
  expect(() => new SqliteFile(name)).toThrow(`${name} is damaged: file is not a database`);
});
