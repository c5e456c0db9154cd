// What the cloud last listed of one sort. All who wait for a change share the same list calls, which is what keeps a
// large fleet within the rate limits.
import { type Clock, sleep } from "../../runtime/clock.ts";

/** How long something new is taken to be missing from lists at most. */
export const LIST_LAG_MS = 15_000;
/** How long what this process made or removed counts for more than a list that says otherwise. */
const OWN_WORD_MS = 2 * 60_000;
const WINDOW_MS = 5 * 60_000;
const STEADY_LISTS = 25;
const STEADY_PAUSE_MS = WINDOW_MS / STEADY_LISTS;
/** Each look that finds nothing done adds this to the pause before the next. */
const POLL_STEP_MS = 1000;
const PATIENCE_MS = 30 * 60_000;

/** The first few lists in a window follow each other at once, and there are about 35 in one at most. */
function pauseAfter(lists: number): number {
  return Math.round(STEADY_PAUSE_MS * (lists / STEADY_LISTS) ** 3);
}

export class Listing<T extends { id: string }> {
  readonly #clock: Clock;
  readonly #read: (before: T[]) => Promise<T[]>;
  #items = new Map<string, T>();
  /** What was made, or without `item` removed, and has yet to show in a list. */
  readonly #ownWord = new Map<string, { item?: T; until: number }>();
  #starts: number[] = [];
  /** When the list that is held was asked for, and its number among all that were. */
  #held = { at: Number.NEGATIVE_INFINITY, number: 0 };
  #asked = 0;
  #dueNumber = 1;
  #doubtUntil: number;
  #reading: Promise<void> | undefined;

  /** Until `doubtUntil`, lists may lack something that an earlier process made. */
  constructor(clock: Clock, doubtUntil: number, read: (before: T[]) => Promise<T[]>) {
    this.#clock = clock;
    this.#doubtUntil = doubtUntil;
    this.#read = read;
  }

  /** The next look goes by a list that has yet to be asked for. */
  outdate(): void {
    this.#dueNumber = this.#asked + 1;
  }

  /** Something may have been made whose id is not known. */
  doubt(): void {
    this.outdate();
    this.#doubtUntil = this.#clock.elapsed() + LIST_LAG_MS;
  }

  made(item: T): void {
    this.#ownWord.set(item.id, { item, until: this.#clock.elapsed() + OWN_WORD_MS });
    this.#items.set(item.id, item);
  }

  removed(id: string): void {
    this.#ownWord.set(id, { until: this.#clock.elapsed() + OWN_WORD_MS });
    this.#items.delete(id);
  }

  /** As last seen. It may lack what is new. */
  async seen(): Promise<T[]> {
    for (const due = this.#dueNumber; this.#held.number < due; ) await this.#next();
    return [...this.#items.values()];
  }

  /** Like `seen`, but lacks nothing that drover has made. */
  async whole(): Promise<T[]> {
    for (const until = this.#doubtUntil; this.#held.at < until; await this.#next())
      await sleep(this.#clock, Math.max(0, until - this.#clock.elapsed()));
    return this.seen();
  }

  /** Empty only if there certainly is none. */
  async matching(matches: (item: T) => boolean): Promise<T[]> {
    const found = (await this.seen()).filter(matches);
    return found.length > 0 ? found : (await this.whole()).filter(matches);
  }

  /** Looks at each new list until `isDone`, which is handed the item if it is there. */
  async until(
    id: string,
    isDone: (item?: T) => boolean | Promise<boolean>,
    what: string,
    allowedMs: number = 0,
  ): Promise<T | undefined> {
    const deadline = this.#clock.elapsed() + allowedMs + PATIENCE_MS;
    for (let looks = 0; !(await isDone(this.#items.get(id))); looks++) {
      if (this.#clock.elapsed() > deadline) throw new Error(`the cloud has taken over 30 minutes ${what}`);
      await this.#next(Math.min(looks * POLL_STEP_MS, STEADY_PAUSE_MS));
    }
    return this.#items.get(id);
  }

  #next(leastPauseMs: number = 0): Promise<void> {
    this.#reading ??= this.#list(leastPauseMs).finally(() => {
      this.#reading = undefined;
    });
    return this.#reading;
  }

  async #list(leastPauseMs: number): Promise<void> {
    const clock = this.#clock;
    this.#starts = this.#starts.filter((start) => start > clock.elapsed() - WINDOW_MS);
    const last = this.#starts.at(-1);
    const pauseMs = Math.max(leastPauseMs, pauseAfter(this.#starts.length));
    if (last !== undefined) await sleep(clock, Math.max(0, last + pauseMs - clock.elapsed()));
    const asked = { at: clock.elapsed(), number: ++this.#asked };
    this.#starts.push(asked.at);
    const items = new Map((await this.#read([...this.#items.values()])).map((item) => [item.id, item]));
    for (const [id, { item, until }] of this.#ownWord) {
      if (until < asked.at || (item && items.has(id))) this.#ownWord.delete(id);
      else if (item) items.set(id, item);
      else items.delete(id);
    }
    this.#items = items;
    this.#held = asked;
  }
}
