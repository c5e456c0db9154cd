// A write too long to hold up the event loop. It pauses between slices, and whoever cannot wait runs it to its end.
import type { Clock } from "../runtime/clock.ts";
import type { Change, Draft } from "./view.ts";

/** It yields wherever it may pause. */
export type LongWrite<T> = (draft: Draft) => Generator<void, T>;

/** How often a long write goes on at a yield before it pauses. */
const STEPS_AT_ONCE = 1000;

/** What a long write needs of the state that it writes to. */
export interface Journalling {
  /** Adds what `write` changes to the journal. If it throws, all in the journal is undone. */
  writeInto<T>(journal: Change[], write: () => T): T;
  tell(changes: readonly Change[]): void;
}

interface UnderWay {
  goOn(steps: number): void;
  paused: boolean;
  revisionBefore: number;
  waiting: Array<() => void>;
}

/** Runs the long writes of one state, one at a time. */
export class LongWriter {
  readonly #state: Journalling;
  #long: UnderWay | undefined;

  constructor(state: Journalling) {
    this.#state = state;
  }

  /** The revision before the write that is under way, if one is. */
  get revisionBefore(): number | undefined {
    return this.#long?.revisionBefore;
  }

  /** No other may be under way. */
  run<T>(clock: Clock, steps: Generator<void, T>, revisionBefore: number): Promise<T> {
    return new Promise((resolve, reject) => {
      const run = this.#inSlices(steps);
      const goOn = (allowed: number): void => {
        if (this.#long !== long) return;
        long.paused = false;
        try {
          const next = run.next(allowed);
          long.paused = !next.done;
          if (!next.done) return void clock.soon(() => goOn(STEPS_AT_ONCE));
          resolve(next.value);
        } catch (error) {
          reject(error);
        }
        this.#long = undefined;
        for (const task of long.waiting) clock.soon(() => this.whenFree(task));
      };
      const long: UnderWay = { goOn, paused: false, revisionBefore, waiting: [] };
      this.#long = long;
      goOn(STEPS_AT_ONCE);
    });
  }

  finish(): void {
    if (this.#long?.paused) this.#long.goOn(Number.POSITIVE_INFINITY);
  }

  whenFree(task: () => void): void {
    if (this.#long) this.#long.waiting.push(task);
    else task();
  }

  /** Each resumption says how many steps may follow. Listeners hear nothing until all has been written. */
  *#inSlices<T>(steps: Generator<void, T>): Generator<void, T, number> {
    const journal: Change[] = [];
    let allowed = STEPS_AT_ONCE;
    const takeSteps = (): IteratorResult<void, T> => {
      for (let taken = 1; ; taken++) {
        const next = steps.next();
        if (next.done || taken >= allowed) return next;
      }
    };
    let next = this.#state.writeInto(journal, takeSteps);
    while (!next.done) {
      allowed = yield;
      next = this.#state.writeInto(journal, takeSteps);
    }
    for (let told = 0; told < journal.length; ) {
      if (journal.length > allowed) allowed = yield;
      const changes = journal.slice(told, told + allowed);
      this.#state.tell(changes);
      told += changes.length;
    }
    return next.value;
  }
}
