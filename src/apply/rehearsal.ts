// A write carried out on a fork of the store, with the real controllers.
import type { Context } from "../reconcile/controller.ts";
import { CONTROLLERS } from "../reconcile/controllers.ts";
import { Reconciler } from "../reconcile/reconciler.ts";
import { Machines, type StoredMachine } from "../reconcile/tables.ts";
import { forEachSliced } from "../runtime/clock.ts";
import type { Environment } from "../runtime/environment.ts";
import type { Writable } from "../store/state.ts";
import type { Store } from "../store/store.ts";
import type { View } from "../store/view.ts";
import { ANSWERS } from "./obedient-hosts.ts";
import { performAll } from "./perform.ts";
import type { Step } from "./steps.ts";

export class Rehearsal {
  readonly #fork: Writable;
  readonly #context: Context;
  readonly #reconciler: Reconciler;
  readonly #performed: Promise<void>;
  /** Each machine that has been written, as it stood at first. */
  readonly #originals = new Map<string, StoredMachine | undefined>();
  /** By kind, the keys written since the hosts last answered. */
  readonly #written = new Map(Array.from(ANSWERS.keys(), (kind) => [kind, new Set<string>()]));

  constructor(store: Store, steps: readonly Step[], environment: Environment) {
    this.#fork = store.fork();
    this.#context = { ...environment, hints: new Map() };
    this.#fork.onWrite((changes) => {
      for (const { kind, key, before } of changes) {
        this.#written.get(kind)?.add(key);
        if (kind === Machines.kind && !this.#originals.has(key))
          this.#originals.set(key, before as StoredMachine | undefined);
      }
    });
    this.#reconciler = new Reconciler(environment, this.#fork, CONTROLLERS);
    this.#performed = this.#fork.writeLong(environment.clock, (draft) => performAll(draft, steps, environment));
  }

  get view(): View {
    return this.#fork.head;
  }

  /** Runs the controllers to rest. Resolves with the machines written since the hosts last answered, as they were at first. */
  async rest(): Promise<Array<[key: string, original: StoredMachine | undefined]>> {
    await this.#performed;
    await this.#reconciler.idle();
    return Array.from(this.#written.get(Machines.kind) ?? [], (key) => [key, this.#originals.get(key)]);
  }

  /** Has the hosts carry out their new orders. Resolves with false if there were none. */
  async answer(): Promise<boolean> {
    const orders = [...ANSWERS].flatMap(([kind, answer]) =>
      Array.from(this.#written.get(kind) ?? [], (key) => ({ answer, key })),
    );
    for (const keys of this.#written.values()) keys.clear();
    await forEachSliced(this.#context.clock, orders, ({ answer, key }) =>
      this.#fork.write((draft) => answer(draft, key, this.#context)),
    );
    return orders.length > 0;
  }

  stop(): void {
    this.#reconciler.stop();
  }
}
