import { Duplex } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { joinStreams } from "../../src/runtime/join-streams.ts";

const CHUNK = Buffer.alloc(4096);

/** Like a guest's log, it closes as soon as it has said everything. */
function talker(chunks) {
  const stream = new Duplex({
    allowHalfOpen: false,
    read: () => void stream.push(stream.said++ < chunks ? CHUNK : null),
    write: (_chunk, _encoding, done) => done(),
  });
  return Object.assign(stream, { said: 0 });
}

test("a slow reader gets every byte of a stream that has closed meanwhile", async () => {
  let bytes = 0;
  const write = (chunk, _encoding, done) => {
    bytes += chunk.length;
    setTimeout(done, 1);
  };
  const reader = new Duplex({ read() {}, write });
  joinStreams(talker(20), reader);
  await expect.poll(() => reader.writableFinished).toBe(true);
  expect(bytes).toBe(20 * CHUNK.length);
});

test("a reader that is stuck holds the other side back, and its failure ends both", async () => {
  const [endless, stuck] = [talker(10_000), new Duplex({ read() {}, write() {} })];
  joinStreams(endless, stuck);
  await nextTurn();
  expect(endless.said).toBeLessThan(50);
  stuck.destroy(new Error("planted"));
  await nextTurn();
  expect(endless.destroyed).toBe(true);
});
