// Notices guests that come to the host, or leave it, without an order. A hello shows only those that were there then.
import type { Inventory, ObservedVm } from "../drivers/driver.ts";
import type { Sighting } from "../resources/link.ts";

/** What the server is told of a vm in an inventory. */
export function asFound({ tags, running, nics }: ObservedVm): NonNullable<Sighting["vm"]> {
  return { tags, size: running?.size, nics };
}

export class Census {
  /** By driver, the ids in its last inventory. */
  readonly #known = new Map<string, Set<string>>();

  get size(): number {
    return [...this.#known.values()].reduce((sum, ids) => sum + ids.size, 0);
  }

  /** A vm that outlasts an order to discard it is another copy, which the server has yet to hear of. */
  forget(driver: string, id: string): void {
    this.#known.get(driver)?.delete(id);
  }

  /** The vms that have come or gone since the last inventory, apart from those that `isOrdered`. */
  take(driver: string, { vms }: Inventory, isOrdered: (id: string) => boolean): Sighting[] {
    const before = this.#known.get(driver) ?? new Set<string>();
    // Part of a copy is no guest.
    const whole = vms.filter(({ transit }) => transit?.direction !== "in");
    const now = new Set(whole.map(({ tags }) => tags.id));
    this.#known.set(driver, now);
    const come = whole
      .filter(({ tags }) => !before.has(tags.id) && !isOrdered(tags.id))
      .map((vm) => ({ driver, id: vm.tags.id, vm: asFound(vm) }));
    return [...come, ...[...before].filter((id) => !now.has(id)).map((id) => ({ driver, id }))];
  }
}
