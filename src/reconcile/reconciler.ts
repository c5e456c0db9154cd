// Runs controllers: each change wakes the keys that it concerns, and one queue serves them in order.
import { keyOf } from "../resources/object.ts";
import { forEachSliced } from "../runtime/clock.ts";
import type { Environment } from "../runtime/environment.ts";
import { addToGroup } from "../runtime/groups.ts";
import { messageOf } from "../runtime/log.ts";
import { WorkQueue } from "../runtime/work-queue.ts";
import type { Writable } from "../store/state.ts";
import type { Change, View } from "../store/view.ts";
import type { Context, Controller, Watch } from "./controller.ts";

/** For metrics and tests. A `before` that throws fails the run, which is then tried again. */
export interface ReconcileHooks {
  before?(controller: string, key: string): void;
  after?(controller: string, key: string, outcome: { elapsedMs: number; error?: unknown }): void;
}

/** A controller's watch, with what its items in the queue start with. */
interface Waker extends Omit<Watch, "kind"> {
  prefix: string;
}

/** Stands in the queue for all that has been put off. */
const TAKE_UP = "";
const LONGEST_PUT_OFF_MS = 1000;
/** A stream of requests lets the queue run dry again and again. It counts as a burst from so many keys, until a lull. */
const KEYS_IN_STREAM = 500;
const LULL_MS = 25;

export class Reconciler {
  readonly #state: Writable;
  readonly #context: Context;
  readonly #hooks: ReconcileHooks;
  readonly #controllers: Map<string, Controller>;
  readonly #watches = new Map<string, Waker[]>();
  /** Holds `CONTROLLER KEY`. One queue in order means that the scheduler's turn comes after a whole burst of machines. */
  readonly #queue: WorkQueue<string>;
  readonly #putOffItems = new Set<string>();
  #putOffUntil = 0;
  #lullAt = 0;
  #takenUpSinceLull = 0;

  constructor(
    environment: Environment,
    state: Writable,
    controllers: readonly Controller[],
    hooks: ReconcileHooks = {},
  ) {
    this.#state = state;
    this.#context = { ...environment, hints: new Map() };
    this.#hooks = hooks;
    this.#controllers = new Map(controllers.map((controller) => [controller.name, controller]));
    for (const { name, watches } of controllers) {
      const prefix = `${name} `;
      for (const { kind, keys, unhurried } of watches) addToGroup(this.#watches, kind, { keys, unhurried, prefix });
    }
    this.#queue = new WorkQueue(environment, {
      handle: (item) => (item === TAKE_UP ? this.#takeUp() : this.#run(item)),
      yieldsTo: state,
      onError: (item, error, retryMs) =>
        environment.log.error({ item, cause: messageOf(error), retryMs }, "a controller failed"),
    });
    state.onWrite((changes) => {
      const { head } = state;
      for (const change of changes) this.#wake(change, head);
    });
  }

  /** Looks at everything once, as if it had just been created. For start-up, and after the store is reloaded. */
  async resync(): Promise<void> {
    for (const kind of this.#watches.keys()) {
      await forEachSliced(this.#context.clock, [...this.#state.head.all({ kind })], (after) =>
        this.#wake({ revision: 0, kind, key: keyOf(after.metadata), after }, this.#state.head),
      );
    }
  }

  get backlog(): number {
    return this.#queue.length;
  }

  /** Resolves when every controller is at rest. */
  idle(): Promise<void> {
    return this.#queue.idle();
  }

  stop(): void {
    this.#queue.stop();
  }

  #wake(change: Change, head: View): void {
    for (const waker of this.#watches.get(change.kind) ?? []) {
      const keys = waker.keys(change, head);
      if (!keys) continue;
      for (const key of keys) {
        if (waker.unhurried) this.#putOff(waker.prefix + key);
        else this.#queue.add(waker.prefix + key);
      }
    }
  }

  #putOff(item: string): void {
    const now = this.#context.clock.elapsed();
    if (now > this.#lullAt) this.#takenUpSinceLull = 0;
    this.#lullAt = now + LULL_MS;
    if (this.#putOffItems.size === 0) {
      this.#putOffUntil = now + LONGEST_PUT_OFF_MS;
      this.#queue.add(TAKE_UP);
    }
    this.#putOffItems.add(item);
  }

  #takeUp(): void {
    const now = this.#context.clock.elapsed();
    if (now < this.#putOffUntil) {
      if (this.#queue.length > 0) return void this.#queue.add(TAKE_UP);
      if (this.#takenUpSinceLull >= KEYS_IN_STREAM && now < this.#lullAt)
        return void this.#queue.addAfter(TAKE_UP, this.#lullAt - now);
    }
    this.#takenUpSinceLull += this.#putOffItems.size;
    for (const item of this.#putOffItems) this.#queue.add(item);
    this.#putOffItems.clear();
  }

  #run(item: string): void {
    const name = item.slice(0, item.indexOf(" "));
    const key = item.slice(name.length + 1);
    const controller = this.#controllers.get(name) as Controller;
    const { clock } = this.#context;
    const started = clock.elapsed();
    let error: unknown;
    try {
      this.#hooks.before?.(name, key);
      const next = this.#state.write((draft) => controller.reconcile(draft, key, this.#context));
      if (next === "again") this.#queue.add(item);
      else if (next) this.#queue.addAfter(item, next.againInMs);
    } catch (thrown) {
      error = thrown;
      throw thrown;
    } finally {
      this.#hooks.after?.(name, key, { elapsedMs: clock.elapsed() - started, error });
    }
  }
}
