import { hash, timingSafeEqual } from "node:crypto";

/** Tells whether any of the values has changed. It is stored, so it must come out the same in every release. */
export function digestOf(...values: unknown[]): string {
  return hash("sha256", JSON.stringify(values)).slice(0, 16);
}

/** Takes as long wherever the two differ. */
export function isSameSecret(one: string, other: string): boolean {
  return timingSafeEqual(hash("sha256", one, "buffer"), hash("sha256", other, "buffer"));
}
