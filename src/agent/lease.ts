// An agent's right to act on its orders. The server can fence a host only after a grace period of silence, so while
// it has answered a heartbeat sent less than that long ago, no order can have been overtaken.
import type { Clock } from "../runtime/clock.ts";

/** The rest of the grace period is for a step that has just begun. */
const SHARE_OF_GRACE = 0.8;

interface Moment {
  elapsed: number;
  now: number;
}

export class Lease {
  readonly #clock: Clock;
  readonly #unanswered: Moment[] = [];
  #from: Moment;
  #spanMs: number;

  /** `patienceMs` is how long the first answer may take. */
  constructor(clock: Clock, patienceMs: number) {
    this.#clock = clock;
    this.#from = this.#moment();
    this.#spanMs = patienceMs;
  }

  /** The steady clock stands still while a computer is suspended, so the calendar counts too. */
  get leftMs(): number {
    const { elapsed, now } = this.#moment();
    return this.#spanMs - Math.max(elapsed - this.#from.elapsed, now - this.#from.now);
  }

  asked(): void {
    this.#unanswered.push(this.#moment());
  }

  /** It runs from when the question left, however long the answer was under way. */
  answered(graceMs: number): void {
    this.#from = this.#unanswered.shift() ?? this.#from;
    this.#spanMs = graceMs * SHARE_OF_GRACE;
  }

  #moment(): Moment {
    return { elapsed: this.#clock.elapsed(), now: this.#clock.now() };
  }
}
