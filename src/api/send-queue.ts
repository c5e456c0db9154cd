// Watchers and lists take turns to send, within a few milliseconds of each turn of the event loop, however many there are.
import type { Row } from "../resources/records.ts";
import { presentListed } from "./present.ts";

/** Shorter than other work's, since a write needs several turns of the loop before it is answered. */
const SLICE_MS = 3;
const MOST_TEXTS_KEPT = 5000;

/** Sends one piece, and returns whether it has more to send at once. */
export type Sender = () => boolean;

const waiting = new Set<Sender>();
const texts = new Map<Row, string>();
let scheduled = false;

function runSlice(): void {
  const sliceEnd = performance.now() + SLICE_MS;
  for (const send of waiting) {
    waiting.delete(send);
    if (send()) waiting.add(send);
    if (performance.now() >= sliceEnd) break;
  }
  scheduled = waiting.size > 0;
  if (scheduled) setImmediate(runSlice);
  else texts.clear();
}

/** `schedule` says how soon to start if the queue is at rest. */
export function enqueue(send: Sender, schedule: (task: () => void) => void): void {
  waiting.add(send);
  if (!scheduled) schedule(runSlice);
  scheduled = true;
}

/** Does one short piece of work when its turn comes. */
export function inTurn<T>(work: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    enqueue(() => {
      try {
        resolve(work());
      } catch (error) {
        reject(error);
      }
      return false;
    }, setImmediate);
  });
}

/**
 * The row's JSON, worked out once for all the watchers that are waiting. It has a character for each byte, and so is to
 * be written as Latin-1, which is a plain copy.
 */
export function textOf(row: Row): string {
  const known = texts.get(row);
  if (known) return known;
  const json = JSON.stringify(presentListed(row));
  const text = Buffer.byteLength(json) === json.length ? json : Buffer.from(json).toString("latin1");
  if (texts.size >= MOST_TEXTS_KEPT) texts.clear();
  if (waiting.size > 0) texts.set(row, text);
  return text;
}
