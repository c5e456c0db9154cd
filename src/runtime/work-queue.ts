import { doubledMs } from "./backoff.ts";
import { startSlice } from "./clock.ts";
import type { Environment } from "./environment.ts";

export interface WorkQueueOptions<Key> {
  /** Does the work for one key. If it throws or rejects, the key is tried again later. */
  handle(key: Key): void | Promise<void>;
  onError(key: Key, error: unknown, retryMs: number): void;
  /** Work waits while this is busy. */
  yieldsTo?: { whenFree(task: () => void): void };
  firstRetryMs?: number;
  longestRetryMs?: number;
}

/**
 * A first-in, first-out queue of keys. Bursts collapse, a key never runs twice at once,
 * a key added during its run earns one more run, and failures back off exponentially.
 */
export class WorkQueue<Key> {
  readonly #environment: Environment;
  readonly #options: WorkQueueOptions<Key>;
  readonly #waiting = new Set<Key>();
  /** Keys being handled, and whether each was added again meanwhile. */
  readonly #running = new Map<Key, boolean>();
  /** The one whose handler is being called. Most end at once, and so never get into `#running`. */
  #calling: { key: Key; again: boolean } | undefined;
  readonly #failures = new Map<Key, number>();
  readonly #timers = new Map<Key, () => void>();
  readonly #idleWaiters: Array<() => void> = [];
  #scheduled = false;
  #stopped = false;

  constructor(environment: Environment, options: WorkQueueOptions<Key>) {
    this.#environment = environment;
    this.#options = options;
  }

  /** How many keys wait for their turn. */
  get length(): number {
    return this.#waiting.size;
  }

  add(key: Key): void {
    if (this.#stopped) return;
    if (this.#calling?.key === key) this.#calling.again = true;
    else if (this.#running.size > 0 && this.#running.has(key)) this.#running.set(key, true);
    else {
      this.#waiting.add(key);
      if (!this.#scheduled) this.#schedule();
    }
  }

  /** Adds the key after a delay, unless it runs before then. A key has at most one timer. */
  addAfter(key: Key, delayMs: number): void {
    if (this.#stopped) return;
    this.#cancelTimer(key);
    this.#timers.set(
      key,
      this.#environment.clock.after(delayMs, () => this.add(key)),
    );
  }

  /** Resolves when nothing is waiting or running. Timers do not count. */
  idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#idleWaiters.push(resolve);
      this.#announceIdle();
    });
  }

  /** Starts nothing more. What is running finishes, which `idle` waits for. */
  stop(): void {
    this.#stopped = true;
    this.#waiting.clear();
    for (const key of this.#timers.keys()) this.#cancelTimer(key);
    this.#announceIdle();
  }

  #schedule(): void {
    this.#scheduled = true;
    const { yieldsTo } = this.#options;
    const run = (): void => this.#runSlice();
    this.#environment.clock.soon(yieldsTo ? () => yieldsTo.whenFree(run) : run);
  }

  #runSlice(): void {
    const isOver = startSlice(this.#environment.clock);
    // An asynchronous handler does most of its work after the slice, where the clock cannot see it.
    let asynchronousLeft = 64;
    for (const key of this.#waiting) {
      this.#waiting.delete(key);
      if (this.#run(key)) asynchronousLeft--;
      if (asynchronousLeft === 0 || isOver()) break;
    }
    this.#scheduled = false;
    if (this.#waiting.size > 0) this.#schedule();
    this.#announceIdle();
  }

  /** Returns whether the handler is still running. */
  #run(key: Key): boolean {
    this.#cancelTimer(key);
    const calling = { key, again: false };
    this.#calling = calling;
    try {
      const pending = this.#options.handle(key);
      this.#calling = undefined;
      if (pending) {
        this.#running.set(key, calling.again);
        this.#await(key, pending);
        return true;
      }
      this.#succeeded(key);
    } catch (error) {
      this.#calling = undefined;
      this.#failed(key, error);
    }
    if (calling.again) this.add(key);
    return false;
  }

  #await(key: Key, pending: Promise<void>): void {
    pending.then(
      () => {
        this.#succeeded(key);
        this.#release(key);
      },
      (error) => {
        this.#failed(key, error);
        this.#release(key);
      },
    );
  }

  #succeeded(key: Key): void {
    if (this.#failures.size > 0) this.#failures.delete(key);
  }

  #failed(key: Key, error: unknown): void {
    const { firstRetryMs = 100, longestRetryMs = 60_000 } = this.#options;
    const failures = this.#failures.get(key) ?? 0;
    this.#failures.set(key, failures + 1);
    const jitter = 1 - this.#environment.random.fraction() / 4;
    const retryMs = Math.round(doubledMs(firstRetryMs, failures, longestRetryMs) * jitter);
    this.#options.onError(key, error, retryMs);
    this.addAfter(key, retryMs);
  }

  #release(key: Key): void {
    const again = this.#running.get(key);
    this.#running.delete(key);
    if (again) this.add(key);
    this.#announceIdle();
  }

  #cancelTimer(key: Key): void {
    if (this.#timers.size === 0) return;
    this.#timers.get(key)?.();
    this.#timers.delete(key);
  }

  #announceIdle(): void {
    if (this.#waiting.size > 0 || this.#running.size > 0 || this.#calling) return;
    for (const resolve of this.#idleWaiters.splice(0)) resolve();
  }
}
