import { expect, test } from "vitest";
import { sleep } from "../../src/runtime/clock.ts";
import { WorkQueue } from "../../src/runtime/work-queue.ts";
import { FakeClock } from "../support/simulation.js";

function queueOf(handle) {
  const clock = new FakeClock();
  const start = clock.now();
  const runs = [];
  const record = (key) => {
    runs.push(`${key}@${clock.now() - start}`);
    return handle(clock);
  };
  return {
    clock,
    runs,
    queue: new WorkQueue(
      { clock, random: { fraction: () => 0 } },
      { handle: record, onError: () => {}, longestRetryMs: 400 },
    ),
  };
}

test("a burst collapses, a key never runs twice at once, and a change during a run earns one more", async () => {
  const { clock, runs, queue } = queueOf((each) => sleep(each, 10));
  for (const key of ["a", "b", "a"]) queue.add(key);
  await clock.advance(5);
  for (const key of ["a", "a"]) queue.add(key);
  await clock.run(queue.idle());
  expect(runs).toEqual(["a@0", "b@0", "a@10"]);
});

test("failures back off up to a cap, and a success resets the backoff", async () => {
  const fails = [true, true, true, true, false, true, false];
  const { clock, runs, queue } = queueOf(() => (fails.shift() ? Promise.reject(new Error("planted")) : undefined));
  queue.add("a");
  await clock.advance(2000);
  queue.add("a");
  await clock.advance(2000);
  expect(runs).toEqual(["a@0", "a@100", "a@300", "a@700", "a@1100", "a@2000", "a@2100"]);
});

test("a key that its own handler adds runs once more, whether or not the handler waits", async () => {
  for (const finish of [() => undefined, (clock) => sleep(clock, 10)]) {
    const { clock, runs, queue } = queueOf((each) => {
      if (runs.length === 1) for (const key of ["a", "a"]) queue.add(key);
      return finish(each);
    });
    queue.add("a");
    await clock.run(queue.idle());
    expect(runs).toHaveLength(2);
  }
});
