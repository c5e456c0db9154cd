import { beforeEach, expect, test } from "vitest";
import { Keyring } from "../../src/store/keyring.ts";
import { Store } from "../../src/store/store.ts";
import { silentLog } from "../support/log.js";
import { machine, manifest } from "../support/manifests.js";
import { FakeClock, KEY, MemoryDatabase } from "../support/simulation.js";

const Things = { kind: "Thing" };
const thing = (name) => ({ kind: "Thing", metadata: { name } });

let clock;
let database;
let store;
const open = (key = KEY) => Store.open({ clock, log: silentLog }, database, key);

function put(row) {
  store.write((draft) => draft.put(row));
  return store.flushed();
}

beforeEach(async () => {
  clock = new FakeClock();
  database = new MemoryDatabase(clock);
  store = await open();
});

test("readers see a write only once it is durable, and writes in one turn share a commit", async () => {
  const seen = [];
  store.durable.watch(Things, (changes) => seen.push(changes.map(({ key }) => key)));
  const writes = Promise.all(["a", "b", "c"].map((name) => put(thing(name))));
  expect([store.head.get(Things, "a")?.kind, store.durable.get(Things, "a")]).toEqual(["Thing", undefined]);
  await clock.run(writes);
  expect(seen).toEqual([["a", "b", "c"]]);
  expect(database.history).toHaveLength(1);
});

test.each([
  ["before", []],
  ["after", ["a"]],
])("an append that fails %s it is stored fails every later write, and the head is reloaded", async (fault, kept) => {
  database.fault = fault;
  const first = put(thing("a"));
  await clock.advance(0);
  const outcomes = await clock.run(Promise.allSettled([first, put(thing("b"))]));
  expect(outcomes.map(({ reason }) => reason?.reason)).toEqual(["ServiceUnavailable", "ServiceUnavailable"]);
  expect(() => put(thing("c"))).toThrow("could not be stored");
  await clock.advance(2000);
  await clock.run(put(thing("d")));
  for (const view of [store.head, store.durable])
    expect([...view.all(Things)].map(({ metadata }) => metadata.name)).toEqual([...kept, "d"]);
});

test("a watch replays from a recent version, and not from one that is too old or yet to come", async () => {
  const Pages = { kind: "EventPage" };
  await clock.run(Promise.all(Array.from({ length: 10_000 }, (_, index) => put({ ...thing(`t${index}`), ...Pages }))));
  expect(store.durable.changesSince(Pages, 9998).map(({ key }) => key)).toEqual(["t9998", "t9999"]);
  expect([1, 10_001].map((revision) => store.durable.changesSince(Pages, revision))).toEqual([undefined, undefined]);
});

test("sensitive values are encrypted, wherever they are kept, and need their key", async () => {
  const secret = manifest("Secret", "chat", { stringData: { url: "hunter2" } });
  const intent = { kind: "Intent", metadata: { name: "Secret/default/chat" }, manifest: secret };
  await clock.run(Promise.all([secret, intent, machine("web-1", { userData: "hunter2" })].map(put)));
  expect([...database.rows.values()].join()).not.toContain("hunter2");
  expect((await open()).head.get({ kind: "Machine" }, "default/web-1").spec.userData).toBe("hunter2");
  await expect(open(new Keyring([Buffer.alloc(32)]))).rejects.toThrow("this key does not open");
});
