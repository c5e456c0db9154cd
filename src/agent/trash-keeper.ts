// Carries out the server's orders about the trash, one at a time for each vm or disk.
import { type Driver, NOT_IN_TRASH } from "../drivers/driver.ts";
import type { TrashOrder } from "../resources/trash.ts";
import type { Environment } from "../runtime/environment.ts";
import { messageOf } from "../runtime/log.ts";
import { WorkQueue } from "../runtime/work-queue.ts";
import type { Outbox } from "./outbox.ts";

function carryOut(driver: Driver, order: TrashOrder): Promise<void> {
  if (order.order !== "return") return driver.trash?.[order.order](order) ?? Promise.reject(new Error(NOT_IN_TRASH));
  return driver[order.sort === "vm" ? "removeVm" : "removeDisk"](order.id, { trash: true });
}

export class TrashKeeper {
  readonly #outbox: Outbox;
  readonly #tasks = new Map<string, { driver: Driver; order: TrashOrder }>();
  readonly #queue: WorkQueue<string>;

  constructor(environment: Environment, outbox: Outbox) {
    this.#outbox = outbox;
    this.#queue = new WorkQueue(environment, { handle: (id) => this.#do(id), onError() {}, firstRetryMs: 1000 });
  }

  assign(driver: Driver, order: TrashOrder): void {
    this.#tasks.set(order.id, { driver, order });
    this.#queue.add(order.id);
  }

  /** The server sends again what still stands. */
  forget(): void {
    this.#tasks.clear();
  }

  stop(): void {
    this.#queue.stop();
  }

  async #do(id: string): Promise<void> {
    const task = this.#tasks.get(id);
    if (!task) return;
    const { order } = task.order;
    try {
      await carryOut(task.driver, task.order);
    } catch (error) {
      this.#outbox.trash({ id, order, problem: messageOf(error) });
      throw error;
    }
    if (this.#tasks.get(id) !== task) return;
    this.#tasks.delete(id);
    this.#outbox.trash({ id, order });
  }
}
