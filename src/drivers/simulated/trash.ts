import { TRASH_KEPT_MS, type TrashItem, type TrashOrder } from "../../resources/trash.ts";
import type { Clock } from "../../runtime/clock.ts";
import { NOT_IN_TRASH, type Trash } from "../driver.ts";
import type { Entry } from "./driver.ts";
import type { Journal } from "./journal.ts";

export class SimulatedTrash implements Trash {
  readonly #clock: Clock;
  readonly #journal: Journal<Entry>;

  constructor(clock: Clock, journal: Journal<Entry>) {
    this.#clock = clock;
    this.#journal = journal;
  }

  put(id: string, entry: Entry): void {
    this.#journal.set(`trash/${id}`, { ...entry, trashed: this.#clock.now() });
  }

  async list(): Promise<TrashItem[]> {
    return [...this.#journal.entries.values()].flatMap(({ vm, disk, trashed }) => {
      const tags = (vm ?? disk)?.tags;
      return tags && trashed !== undefined ? { tags, trashedAt: trashed, bytes: disk?.bytes } : [];
    });
  }

  async has(id: string): Promise<boolean> {
    return this.#journal.entries.has(`trash/${id}`);
  }

  async restore(order: TrashOrder): Promise<void> {
    if (!this.#journal.entries.has(order.id)) {
      const { vm, disk } = this.#journal.entries.get(`trash/${order.id}`) ?? {};
      if (!vm && !disk) throw new Error(NOT_IN_TRASH);
      this.#journal.set(order.id, vm ? { vm } : { disk });
      await this.purge(order);
    }
  }

  async purge({ id }: TrashOrder): Promise<void> {
    this.#journal.set(`trash/${id}`, undefined);
  }

  emptyExpired(): void {
    const expiry = this.#clock.now() - TRASH_KEPT_MS;
    for (const [key, { trashed }] of this.#journal.entries)
      if (trashed !== undefined && trashed < expiry) this.#journal.set(key, undefined);
  }
}
