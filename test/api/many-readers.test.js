// Lists and watches against a plain model, over a durable state that random batches change.
import { EventEmitter } from "node:events";
import { json } from "node:stream/consumers";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { listOf } from "../../src/api/list.ts";
import { filterFor, pinOf } from "../../src/api/selectors.ts";
import { streamChanges } from "../../src/api/watch.ts";
import { Machine } from "../../src/resources/registry.ts";
import { DurableState } from "../../src/store/durable.ts";

/** Each edit is a name and a label, or no label for a deletion. */
function publish(durable, edits) {
  let { revision } = durable;
  const latest = new Map();
  const changes = edits.flatMap(([name, app]) => {
    const key = `default/${name}`;
    const before = latest.has(key) ? latest.get(key) : durable.get(Machine, key);
    if (!before && !app) return [];
    const metadata = { name, namespace: "default", labels: { app }, resourceVersion: String(++revision) };
    latest.set(key, app && { kind: "Machine", metadata, spec: {}, status: { state: app } });
    return { revision, kind: "Machine", key, before, after: latest.get(key) };
  });
  durable.publish(changes, revision);
}

const namesIn = (rows) => Array.from(rows, ({ metadata }) => metadata.name);

async function paged(durable, selection, limit) {
  const names = [];
  let next;
  do {
    const { items, metadata } = await json(
      listOf(durable, Machine, filterFor(selection), { limit, continue: next }, pinOf(selection)),
    );
    names.push(...namesIn(items));
    next = metadata.continue;
  } while (next);
  return names;
}

/** A fake response, which takes what it is given unless it is `stuck`. */
function watcher(durable, selection, pin, stuck = false) {
  const response = Object.assign(new EventEmitter(), {
    text: "",
    writeHead: () => ({ flushHeaders() {} }),
    write(text) {
      response.text += text;
      return !stuck;
    },
    end: (text) => response.write(text),
  });
  streamChanges(response, durable, Machine, filterFor(selection), [], pin);
  return response;
}

const edit = fc.tuple(fc.constantFrom(..."abcdefgh"), fc.constantFrom("x", "y", undefined));
const batches = fc.array(fc.array(edit, { maxLength: 8 }), { maxLength: 12 });
const SELECTIONS = [
  { name: "a" },
  { namespace: "default" },
  { labelSelector: "app=x" },
  { labelSelector: "app in (y)" },
  { labelSelector: "app!=x", fieldSelector: "metadata.name=b" },
  { fieldSelector: "status.state=y" },
];

test("pages show every match once and in order, whatever came and went between lists", async () => {
  const property = fc.asyncProperty(
    batches,
    fc.constantFrom(...SELECTIONS),
    fc.nat(3),
    async (all, selection, limit) => {
      const durable = new DurableState([], 0);
      for (const edits of all) {
        publish(durable, edits);
        const matches = [...durable.all(Machine)].filter(filterFor(selection));
        expect(await paged(durable, selection, limit)).toEqual(namesIn(matches).sort());
      }
    },
  );
  await fc.assert(property, { seed: 1 });
});

test("a list that is too long to sort at once shows the changes made meanwhile", async () => {
  const durable = new DurableState([], 0);
  const many = (prefix) => Array.from({ length: 22_000 }, (_, index) => [`${prefix}-${(index * 7919) % 22_003}`, "x"]);
  publish(durable, many("m"));
  const listing = paged(durable, {}, 0);
  await nextTurn();
  publish(durable, [["m-0"], ...many("a")]);
  const expected = namesIn(durable.all(Machine)).sort().join();
  expect((await listing).join()).toBe(expected);
});

test("a selector that is used often still shows just what matches, as objects come, change and go", async () => {
  const durable = new DurableState([], 0);
  publish(
    durable,
    Array.from({ length: 10_000 }, (_, index) => [`m-${index}`, `app-${index % 5000}`]),
  );
  const list = () => paged(durable, { labelSelector: "app=app-7" }, 0);
  for (let use = 0; use < 60; use++) await list();
  publish(durable, [["m-7"], ["m-8", "app-7"], ["a", "app-7"], ["m-5007", "other"]]);
  const looks = vi.spyOn(durable, "get");
  expect(await list()).toEqual(["a", "m-8"]);
  expect(looks).toHaveBeenCalledTimes(2);
});

test("a narrow watch gets what it would get by looking at every change, while others come and go", async () => {
  const property = fc.asyncProperty(batches, async (all) => {
    const durable = new DurableState([], 0);
    const pairs = SELECTIONS.map((each) => [watcher(durable, each, pinOf(each)), watcher(durable, each)]);
    for (const edits of all) {
      for (const each of SELECTIONS) watcher(durable, each, pinOf(each)).emit("close");
      publish(durable, edits);
    }
    const texts = (side) => pairs.map((pair) => pair[side].text);
    const last = watcher(durable, {});
    publish(durable, [["last", "z"]]);
    await vi.waitFor(() => expect([last.text !== "", ...texts(0)]).toEqual([true, ...texts(1)]), { interval: 1 });
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test("a watcher that does not read is ended, and holds up no other", async () => {
  const durable = new DurableState([], 0);
  const [stuck, other] = [watcher(durable, {}, undefined, true), watcher(durable, { name: "b" }, pinOf({ name: "b" }))];
  publish(durable, [["a", "x"]]);
  await nextTurn();
  for (let batch = 0; batch < 5; batch++) publish(durable, Array(70_000).fill(["a", "x"]));
  publish(durable, [["b", "x"]]);
  await vi.waitFor(() => expect(JSON.parse(other.text)).toMatchObject({ type: "ADDED" }));
  expect(JSON.parse(stuck.text.trim().split("\n").at(-1))).toMatchObject({ type: "ERROR", object: { code: 410 } });
});
