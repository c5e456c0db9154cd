// Watchers and lists take turns to send, within a few milliseconds of each turn of the event loop, however many there are.
import type { Row } from "../resources/records.ts";
import { presentListed } from "./present.ts";

/** Shorter than other work's, since a write needs several turns of the loop before it is answered. */
const SLICE_MS = 3;
const MOST_ROWS_KEPT = 5000;

/** Sends one piece, and returns whether it has more to send at once. */
export type Sender = () => boolean;

const waiting = new Set<Sender>();
const lineEnds = new Map<Row, Buffer>();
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
  else lineEnds.clear();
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

/** Whether the sender whose turn it is has no other to share its work with. */
export function isAlone(): boolean {
  return waiting.size + lineEnds.size === 0;
}

/** The end of a watch's line about the row. */
export function lineEndOf(shown: object): string {
  return `${JSON.stringify(shown)}}\n`;
}

/** The same, worked out once for all the watchers that are waiting. */
export function sharedLineEnd(row: Row): Buffer {
  const known = lineEnds.get(row);
  if (known) return known;
  const bytes = Buffer.from(lineEndOf(presentListed(row)));
  if (lineEnds.size >= MOST_ROWS_KEPT) lineEnds.clear();
  lineEnds.set(row, bytes);
  return bytes;
}
