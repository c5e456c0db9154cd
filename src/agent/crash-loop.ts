// A guest that died is started again at once, unless it keeps dying.
import { doubledMs } from "../runtime/backoff.ts";

/** A guest that dies within this long of its start is taken to be crashing. */
const STABLE_AFTER_MS = 60_000;
const CRASHES_BEFORE_BACKOFF = 3;
const FIRST_CRASH_DELAY_MS = 1000;

/** Of one vm. Times are those of `clock.elapsed()`. */
export class CrashLoop {
  /** When this agent last started the vm, unless it has stopped it since. */
  #startedAt: number | undefined;
  #crashes = 0;
  #restUntil = 0;

  started(now: number): void {
    this.#startedAt = now;
  }

  /** The vm's next stop is no crash. */
  expectStop(): void {
    this.#startedAt = undefined;
  }

  /** To be asked when the vm is found down. Above zero while its start has to wait. */
  restMs(now: number): number {
    if (this.#startedAt !== undefined) {
      this.#crashes = now - this.#startedAt < STABLE_AFTER_MS ? this.#crashes + 1 : 0;
      this.#startedAt = undefined;
      const excess = this.#crashes - CRASHES_BEFORE_BACKOFF;
      this.#restUntil = excess > 0 ? now + doubledMs(FIRST_CRASH_DELAY_MS, excess - 1, STABLE_AFTER_MS) : 0;
    }
    return this.#restUntil - now;
  }
}
