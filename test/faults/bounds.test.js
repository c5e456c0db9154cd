// What grows with use stops growing. bench/churn.js shows the same of a whole server.
import { statSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { FileJournal } from "../../src/drivers/simulated/journal.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { DurableState } from "../../src/store/durable.ts";
import { SqliteFile } from "../../src/store/sqlite-file.ts";
import { scratch } from "../support/server.js";

test.each([
  ["Machine", 5000],
  ["EventPage", 5000],
  ["Secret", 200],
  ["SourceFile", 0],
])("watches can replay the last changes to a %s, %i or half as many again, and older rows are let go", (kind, kept) => {
  const durable = new DurableState([], 0);
  const last = 20_000;
  for (let revision = 1; revision <= last; revision++)
    durable.publish([{ revision, kind, key: "it", after: { kind, metadata: { name: "it" } } }], revision);
  expect(durable.changesSince({ kind }, last - kept)).toHaveLength(kept);
  expect(durable.changesSince({ kind }, last - 1.5 * kept - 1)).toBeUndefined();
});

test("SQLite's log shrinks again after a large commit", () => {
  const name = path.join(scratch(), "store.db");
  const file = new SqliteFile(name);
  const { epoch } = file.load();
  file.append({ ids: ["large"], bodies: ["x".repeat(24 * 2 ** 20)], revision: 1 }, epoch);
  file.append({ ids: ["small"], bodies: ["x"], revision: 2 }, epoch);
  expect(statSync(`${name}-wal`).size).toBeLessThanOrEqual(16 * 2 ** 20);
  file.close();
});

test("the simulated driver's journal is rewritten once most of it is out of date", async () => {
  const name = path.join(scratch(), "journal.jsonl");
  const journal = new FileJournal(name, systemClock);
  await journal.load();
  const sizes = [];
  for (let round = 0; round < 40; round++) {
    for (let key = 0; key < 1000; key++) journal.set(`${key}`, round % 10);
    await journal.flush();
    sizes.push(statSync(name).size);
  }
  await journal.close();
  expect(Math.max(...sizes)).toBeLessThan(15 * sizes[0]);
});
