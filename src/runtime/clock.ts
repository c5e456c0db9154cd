/** All time comes from a Clock, so that tests can replace it and replay a run exactly. */
export interface Clock {
  /** Milliseconds since 1970, for timestamps. May jump. */
  now(): number;
  /** Milliseconds from an arbitrary start, for durations. Never jumps. */
  elapsed(): number;
  /** Runs `task` once after a delay. Returns a function that cancels it. */
  after(delayMs: number, task: () => void): () => void;
  /** Runs `task` once pending I/O has had its turn. */
  soon(task: () => void): void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  elapsed: () => performance.now(),
  after(delayMs, task) {
    const timer = setTimeout(task, delayMs);
    return () => clearTimeout(timer);
  },
  soon: (task) => void setImmediate(task),
};

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

let latest = { time: Number.NaN, text: "" };

/** A burst of writes shares one string, since formatting a date costs as much as a write. */
export function timestamp(clock: Clock): string {
  const time = clock.now();
  if (time !== latest.time) latest = { time, text: new Date(time).toISOString() };
  return latest.text;
}

/** How long one piece of work may keep the event loop before it lets others in. */
const SLICE_MS = 10;

/** Begins a slice, and returns whether it is over. A count is not enough: a large heap's marking slows work tenfold. */
export function startSlice(clock: Clock): () => boolean {
  const end = clock.elapsed() + SLICE_MS;
  return () => clock.elapsed() >= end;
}

/** Visits every item, pausing between slices so that heartbeats and the API are never held up. */
export async function forEachSliced<T>(clock: Clock, items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  let isOver = startSlice(clock);
  for (const item of items) {
    visit(item);
    if (!isOver()) continue;
    await new Promise<void>((resolve) => clock.soon(resolve));
    isOver = startSlice(clock);
  }
}
