// What a host says of each driver. Free disk changes all the time, so the server hears only whether it is short.
import type { Driver } from "../drivers/driver.ts";
import type { DriverHealth } from "../resources/link.ts";
import { messageOf } from "../runtime/log.ts";

const RESERVE_SHARE = 0.05;
const LARGEST_RESERVE_BYTES = 10 * 2 ** 30;
/** A host that is short needs this much more than the reserve to recover, so that it does not flap. */
const RECOVERY_FACTOR = 1.2;

export function diskReserveOf(totalBytes: number): number {
  return Math.min(totalBytes * RESERVE_SHARE, LARGEST_RESERVE_BYTES);
}

export class Health {
  readonly #short = new Set<Driver>();

  async of(driver: Driver): Promise<DriverHealth> {
    try {
      const { disk, ...capacity } = await driver.capacity();
      const reserve = diskReserveOf(disk?.totalBytes ?? 0);
      const wasShort = this.#short.delete(driver);
      if (!disk || disk.freeBytes >= reserve * (wasShort ? RECOVERY_FACTOR : 1)) return { capacity };
      this.#short.add(driver);
      return { capacity: { ...capacity, shortOfDisk: true } };
    } catch (error) {
      return { problem: messageOf(error) };
    }
  }
}
