import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";

/** Passes bytes both ways with backpressure, until both directions have ended or either stream fails. */
export function joinStreams(one: Duplex, other: Duplex): void {
  const destroyBoth = (): void => {
    one.destroy();
    other.destroy();
  };
  Promise.all([pipeline(one, other), pipeline(other, one)]).then(destroyBoth, destroyBoth);
}
