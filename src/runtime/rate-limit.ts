import type { Clock } from "./clock.ts";

export interface Rate {
  perSecond: number;
  /** How many may come at once after a quiet spell. */
  burst: number;
}

/** Bounds the memory that strangers can take up, at the price of forgetting the earliest of them. */
const MOST_KEYS = 10_000;

/** A token bucket for each key, kept as the time at which it will be full again. */
export class RateLimit {
  readonly #clock: Clock;
  readonly #intervalMs: number;
  readonly #burst: number;
  readonly #fullAt = new Map<string, number>();

  constructor(clock: Clock, { perSecond, burst }: Rate) {
    this.#clock = clock;
    this.#intervalMs = 1000 / perSecond;
    this.#burst = burst;
  }

  /** How long until the key has a turn. */
  waitMs(key: string): number {
    return Math.max(0, (this.#fullAt.get(key) ?? 0) - this.#clock.elapsed() - (this.#burst - 1) * this.#intervalMs);
  }

  /** Uses up a turn, if the key has one. */
  take(key: string): boolean {
    if (this.waitMs(key) > 0) return false;
    this.#fullAt.set(key, Math.max(this.#fullAt.get(key) ?? 0, this.#clock.elapsed()) + this.#intervalMs);
    if (this.#fullAt.size > MOST_KEYS) this.#fullAt.delete(this.#fullAt.keys().next().value as string);
    return true;
  }
}
