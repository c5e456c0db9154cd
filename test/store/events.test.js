import { beforeEach, expect, test } from "vitest";
import { logStore } from "../../src/cli/serve/store-log.ts";
import { EVENTS_KEPT } from "../../src/resources/event.ts";
import { Events } from "../../src/resources/records.ts";
import { EventPages } from "../../src/store/event-pages.ts";
import { normal, packLooseEvents, recordEvent, warning } from "../../src/store/events.ts";
import { Store } from "../../src/store/store.ts";
import { silentLog } from "../support/log.js";
import { FakeClock, KEY, MemoryDatabase } from "../support/simulation.js";

const web = { kind: "Machine", metadata: { name: "web", namespace: "shop", uid: "u1" } };
const rack = { kind: "MachinePool", metadata: { name: "rack", uid: "u2" } };

let clock;
let database;
let store;
const open = () => Store.open({ clock, log: silentLog }, database, KEY);
const listed = (from = store) => [...from.durable.all(Events)];
const numbers = (from, to) => Array.from({ length: to - from }, (_, index) => `${from + index}`);

function record(messages, about = web) {
  return clock.run(
    store.writeDurably((draft) => {
      for (const message of messages) recordEvent(draft, clock, about, normal("Count", message));
    }),
  );
}

beforeEach(async () => {
  clock = new FakeClock();
  database = new MemoryDatabase(clock);
  store = await open();
});

test("an event reads the same after a restart, about an object with a namespace or without", async () => {
  await record(["one\ttwo\n"]);
  await record(["three"], rack);
  const common = { apiVersion: "drover/v1", kind: "Event", type: "Normal", reason: "Count" };
  const creationTimestamp = expect.stringMatching(/^\d{4}-.*Z$/);
  expect(listed()).toEqual([
    {
      ...common,
      metadata: { name: "web.1", namespace: "shop", resourceVersion: "1", creationTimestamp },
      involvedObject: { kind: "Machine", ...web.metadata },
      message: "one\ttwo\n",
    },
    {
      ...common,
      metadata: { name: "rack.2", namespace: "default", resourceVersion: "2", creationTimestamp },
      involvedObject: { kind: "MachinePool", ...rack.metadata },
      message: "three",
    },
  ]);
  expect(listed(await open())).toStrictEqual(listed());
});

test("only the newest are kept, across a restart too, and a watcher hears of each that comes or goes", async () => {
  await record(numbers(0, 6007));
  store = await open();
  const known = new Map(listed().map((event) => [`shop/${event.metadata.name}`, event]));
  store.durable.watch(Events, (changes) => {
    for (const { key, after } of changes) after ? known.set(key, after) : known.delete(key);
  });
  await record(numbers(6007, EVENTS_KEPT + 510));
  expect(listed().map(({ message }) => message)).toEqual(numbers(520, EVENTS_KEPT + 510));
  expect([...known.values()]).toEqual(listed());
});

test("a watch replays from any event, also where one change has brought several, as on a follower", async () => {
  await record(numbers(0, 45));
  const follower = Store.following({ clock, log: silentLog }, database, KEY);
  const pages = Array.from(store.durable.all(EventPages), (after) => {
    return { revision: Number(after.metadata.resourceVersion), kind: after.kind, key: after.metadata.name, after };
  });
  follower.absorb(pages, pages, store.durable.revision);
  for (const { durable } of [store, follower]) {
    for (const [index, { metadata }] of listed().entries()) {
      const replayed = durable.changesSince(Events, Number(metadata.resourceVersion));
      expect(replayed.map(({ after }) => after)).toEqual(listed().slice(index + 1));
    }
  }
});

test("events that were stored a row each are taken up unchanged, and only once", async () => {
  await record(numbers(0, 30));
  await record(["last"], rack);
  const events = listed();
  database.rows.clear();
  for (const event of events.toReversed())
    database.rows.set(`Event/${event.metadata.namespace}/${event.metadata.name}`, JSON.stringify(event));
  store = await open();
  await clock.run(store.writeDurably(packLooseEvents));
  const { revision } = store.durable;
  store = await open();
  await clock.run(store.writeDurably(packLooseEvents));
  expect([listed(), store.durable.revision, database.rows.size]).toEqual([events, revision, 2]);
});

test("a watcher that is cut off while the oldest go hears of the rest when it resumes", async () => {
  await record(numbers(0, EVENTS_KEPT - 1));
  const { revision } = store.durable;
  await record(["one too many"]);
  const heard = store.durable.changesSince(Events, revision);
  expect(heard.filter(({ after }) => !after)).toHaveLength(20);
  for (const [index, cut] of heard.entries())
    expect(store.durable.changesSince(Events, cut.revision)).toEqual(expect.arrayContaining(heard.slice(index + 1)));
  expect(store.durable.changesSince(Events, heard.at(-1).revision)).toEqual([]);
});

test("old warnings are not logged again when they are taken up", async () => {
  await record(["old"]);
  const [event] = listed();
  database.rows = new Map([["Event/shop/web.1", JSON.stringify({ ...event, type: "Warning" })]]);
  store = await open();
  const logged = [];
  logStore({ ...silentLog, warn: ({ detail }) => logged.push(detail) }, store);
  await clock.run(store.writeDurably(packLooseEvents));
  await clock.run(store.writeDurably((draft) => recordEvent(draft, clock, web, warning("Count", "new"))));
  expect(logged).toEqual(["new"]);
});
