import type { Duplex } from "node:stream";

/** `pipeline` would drop what `to` has yet to flush when `from` closes cleanly before the other direction has ended. */
function pass(from: Duplex, to: Duplex): void {
  const closed = (): void => {
    if (from.readableEnded && !from.errored) to.unpipe(from).resume();
    else to.destroy();
  };
  from.on("error", () => {}).on("close", closed);
  if (from.destroyed) to.destroy();
  else from.pipe(to);
}

/** Passes bytes both ways with backpressure. Each direction ends by itself, and a failure ends both. */
export function joinStreams(one: Duplex, other: Duplex): void {
  pass(one, other);
  pass(other, one);
}
