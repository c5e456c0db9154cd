import { beforeEach, expect, test } from "vitest";
import { Store } from "../../src/store/store.ts";
import { silentLog } from "../support/log.js";
import { FakeClock, KEY, MemoryDatabase } from "../support/simulation.js";

const Things = { kind: "Thing" };
const thing = (name) => ({ kind: "Thing", metadata: { name } });
const COUNT = 5000;

let clock;
let database;
let store;
let heard;

beforeEach(async () => {
  clock = new FakeClock();
  database = new MemoryDatabase(clock);
  store = await Store.open({ clock, log: silentLog }, database, KEY);
  heard = [];
  store.onWrite((changes) => heard.push(...changes.map(({ key }) => key)));
});

async function putMany(atEnd = () => {}) {
  await store.writeLong(clock, function* (draft) {
    for (let index = 0; index < COUNT; index++) {
      draft.put(thing(`t${index}`));
      yield;
    }
    atEnd();
  });
  await store.flushed();
}

test("a long write lets other tasks run, and is stored and shown in one piece", async () => {
  const seen = new Set();
  const writing = putMany();
  let turns = 0;
  for (; !seen.has(COUNT); turns++) {
    await clock.advance(1, 1);
    seen.add([...store.durable.all(Things)].length);
  }
  await writing;
  expect(turns).toBeGreaterThan(8);
  expect([...seen]).toEqual([0, COUNT]);
  expect(database.history).toHaveLength(1);
});

test.each([1, 7])("neither a write nor a look at the head finds one half done, after %i turns", async (turns) => {
  const first = putMany();
  await clock.advance(1, turns);
  expect(store.write((draft) => draft.put(thing("late"))).metadata.resourceVersion).toBe(String(COUNT + 1));
  expect([heard.length, heard.at(-1)]).toEqual([COUNT + 1, "late"]);
  await clock.run(first);
  const second = store.writeLong(clock, function* (draft) {
    for (const each of [...draft.all(Things)]) yield draft.delete(each);
  });
  await clock.advance(1, turns);
  expect(store.head.size(Things)).toBe(0);
  await second;
});

test("those that can wait go after it", async () => {
  const writing = putMany();
  const size = new Promise((resolve) => store.whenFree(() => resolve(heard.length)));
  expect(await clock.run(size)).toBe(COUNT);
  await clock.run(writing);
});

test("one that throws at its end leaves nothing, and holds up no earlier write", async () => {
  store.write((draft) => draft.put(thing("early")));
  const failing = putMany(() => {
    throw new Error("too late");
  });
  await clock.advance(1, 2);
  const early = store.flushed();
  await expect(clock.run(failing)).rejects.toThrow("too late");
  await clock.run(early);
  expect([heard, store.head.size(Things), [...database.rows.keys()]]).toEqual([["early"], 1, ["Thing/early"]]);
});

test("one that rests on a write that could not be stored fails with it", async () => {
  database.fault = "before";
  store.write((draft) => draft.put(thing("early")));
  await clock.advance(0);
  const writing = store.writeLong(clock, function* (draft) {
    for (let index = 0; index < COUNT; index++) {
      draft.put(thing(`t${index}`));
      // The append fails a millisecond on, so time has to pass.
      if (index === 0) clock.time++;
      yield;
    }
  });
  await expect(clock.run(writing.then(() => store.flushed()))).rejects.toThrow("could not be stored");
  await clock.advance(2000);
  expect([store.head.size(Things), database.rows.size]).toEqual([0, 0]);
});
