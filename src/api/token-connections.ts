// The connections that each secret has been used on, so that watches, streams and links end when it does.
import type { Duplex } from "node:stream";
import type { Clock } from "../runtime/clock.ts";

/** A timer cannot wait for months, and the time of day may be set meanwhile. */
const LONGEST_WAIT_MS = 60_000;

interface Use {
  connections: Set<Duplex>;
  cancelTimer?: () => void;
}

export class TokenConnections {
  readonly #clock: Clock;
  readonly #endOf: (hash: string) => number;
  readonly #uses = new Map<string, Use>();

  /** `endOf` gives the time at which a secret stops working, as things stand. */
  constructor(clock: Clock, endOf: (hash: string) => number) {
    this.#clock = clock;
    this.#endOf = endOf;
  }

  add(hash: string, connection: Duplex): void {
    const known = this.#uses.get(hash);
    if (known?.connections.has(connection)) return;
    const use = known ?? { connections: new Set<Duplex>() };
    use.connections.add(connection);
    connection.once("close", () => this.#forget(hash, connection));
    if (known) return;
    this.#uses.set(hash, use);
    this.#review(hash, use);
  }

  /** Call it when the end of any secret may have moved. */
  reviewAll(): void {
    for (const [hash, use] of this.#uses) this.#review(hash, use);
  }

  /** Lets a request that ends its own secret be answered. */
  spare(hash: string, connection: Duplex): void {
    this.#forget(hash, connection);
  }

  #forget(hash: string, connection: Duplex): void {
    const use = this.#uses.get(hash);
    if (!use?.connections.delete(connection) || use.connections.size > 0) return;
    use.cancelTimer?.();
    this.#uses.delete(hash);
  }

  #review(hash: string, use: Use): void {
    use.cancelTimer?.();
    const leftMs = this.#endOf(hash) - this.#clock.now();
    if (leftMs <= 0) for (const connection of use.connections) connection.destroy();
    else if (Number.isFinite(leftMs))
      use.cancelTimer = this.#clock.after(Math.min(leftMs, LONGEST_WAIT_MS), () => this.#review(hash, use));
  }
}
