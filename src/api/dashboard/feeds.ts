// Keeps each open page up to date. A page names its place, and is sent that view whenever it comes out differently.
import type { WebSocket } from "ws";
import { BEAT_MS } from "../../resources/dashboard.ts";
import { Drifts } from "../../resources/drift.ts";
import { JudgedCommits } from "../../resources/history.ts";
import { KINDS } from "../../resources/registry.ts";
import type { Frame } from "../../resources/screens.ts";
import { Suspensions } from "../../resources/suspension.ts";
import type { Caller } from "../../resources/token.ts";
import { sleep } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/log.ts";
import { EventPages } from "../../store/event-pages.ts";
import type { Parts } from "../parts.ts";
import { Census } from "./census.ts";
import { showingAt } from "./screens.ts";
import type { Sight } from "./sight.ts";

const WATCHED = [...KINDS, EventPages, Drifts, Suspensions, JudgedCommits];
const LONGEST_PLACE = 2000;

/** After working a view out, a feed rests this many times as long for each open page. So all take a fifth at most. */
const REST_FACTOR = 4;
const REST_MS = { least: 25, most: 10_000 };

/** These would let one piece of text reorder what stands beside it. */
const DIRECTION_MARKS = /\p{Bidi_Control}/gu;

class Feed {
  readonly #socket: WebSocket;
  readonly #sight: Sight;
  readonly #feeds: Feeds;
  #hash: string | undefined;
  #sent = "";
  #isDue = false;
  #isWorking = false;
  #endRest: (() => void) | undefined;

  constructor(socket: WebSocket, sight: Sight, feeds: Feeds) {
    this.#socket = socket;
    this.#sight = sight;
    this.#feeds = feeds;
    socket.on("message", (data) => {
      this.#hash = String(data).slice(0, LONGEST_PLACE);
      this.#endRest?.();
      this.wake();
    });
    void this.#beat();
  }

  wake(): void {
    this.#isDue = true;
    if (this.#isWorking) return;
    this.#isWorking = true;
    // Not within the write that has woken it.
    this.#sight.clock.soon(() => this.#work().catch((error) => this.#feeds.fail(this.#socket, error)));
  }

  async #work(): Promise<void> {
    const { clock } = this.#sight;
    while (this.#isDue && this.#hash !== undefined && this.#isOpen) {
      this.#isDue = false;
      const [hash, startedAt] = [this.#hash, clock.elapsed()];
      const text = JSON.stringify(await showingAt(this.#sight, hash)).replace(DIRECTION_MARKS, "\uFFFD");
      const restMs = (clock.elapsed() - startedAt) * REST_FACTOR * this.#feeds.size;
      // Waiting for it to leave keeps a page that does not read from piling messages up.
      if (text !== this.#sent) await this.#send(`,"showing":${text}`);
      this.#sent = text;
      if (hash === this.#hash) await this.#rest(Math.min(Math.max(restMs, REST_MS.least), REST_MS.most));
    }
    this.#isWorking = false;
  }

  #rest(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      const cancel = this.#sight.clock.after(delayMs, resolve);
      this.#endRest = (): void => {
        cancel();
        resolve();
      };
    });
  }

  async #beat(): Promise<void> {
    for (; this.#isOpen; await sleep(this.#sight.clock, BEAT_MS)) await this.#send("");
  }

  get #isOpen(): boolean {
    return this.#socket.readyState === this.#socket.OPEN;
  }

  #send(moreFields: string): Promise<unknown> {
    const frame: Frame = { now: this.#sight.clock.now(), isBehind: this.#feeds.isBehind() };
    return new Promise((sent) => this.#socket.send(`${JSON.stringify(frame).slice(0, -1)}${moreFields}}`, sent));
  }
}

/** While no page is open, it watches nothing and keeps nothing. */
export class Feeds {
  readonly isBehind: () => boolean;
  readonly #parts: Parts;
  readonly #open = new Set<Feed>();
  #watching: { census: Census; ends: Array<() => void> } | undefined;

  constructor(parts: Parts, isBehind: () => boolean) {
    this.#parts = parts;
    this.isBehind = isBehind;
  }

  get size(): number {
    return this.#open.size;
  }

  serve(socket: WebSocket, caller: Caller): void {
    const { environment, store } = this.#parts;
    const { census, ends } = this.#watching ?? this.#watch();
    const feed = new Feed(socket, { clock: environment.clock, store, census, caller }, this);
    this.#open.add(feed);
    socket.on("close", () => {
      this.#open.delete(feed);
      if (this.#open.size > 0) return;
      for (const end of ends) end();
      this.#watching = undefined;
    });
  }

  /** The page then says that it is out of date, and connects again. */
  fail(socket: WebSocket, error: unknown): void {
    this.#parts.environment.log.error({ cause: messageOf(error) }, "a view of the dashboard failed");
    socket.terminate();
  }

  #watch(): { census: Census; ends: Array<() => void> } {
    const { durable } = this.#parts.store;
    const census = new Census(durable);
    const wakeAll = (): void => {
      for (const feed of this.#open) feed.wake();
    };
    this.#watching = { census, ends: [census.stop, ...WATCHED.map((table) => durable.watch(table, wakeAll))] };
    return this.#watching;
  }
}
