// The requests that each secret has under way, so that watches, streams and links end when it does. An idle connection
// is left alone: behind a proxy or a follower it carries many tokens.
import type { FastifyReply } from "fastify";
import type { Clock } from "../runtime/clock.ts";
import { whenOver } from "./request-end.ts";

/** A timer cannot wait for months, and the time of day may be set meanwhile. */
const LONGEST_WAIT_MS = 60_000;

interface Use {
  replies: Set<FastifyReply>;
  cancelTimer?: () => void;
}

export class TokenRequests {
  readonly #clock: Clock;
  readonly #endOf: (hash: string) => number;
  readonly #uses = new Map<string, Use>();

  /** `endOf` gives the time at which a secret stops working, as things stand. */
  constructor(clock: Clock, endOf: (hash: string) => number) {
    this.#clock = clock;
    this.#endOf = endOf;
  }

  add(hash: string, reply: FastifyReply): void {
    const known = this.#uses.get(hash);
    const use = known ?? { replies: new Set<FastifyReply>() };
    use.replies.add(reply);
    whenOver(reply, () => this.release(hash, reply));
    if (known) return;
    this.#uses.set(hash, use);
    this.#review(hash, use);
  }

  /** Call it when the end of any secret may have moved. */
  reviewAll(): void {
    for (const [hash, use] of this.#uses) this.#review(hash, use);
  }

  /** Also lets a request that ends its own secret be answered. */
  release(hash: string, reply: FastifyReply): void {
    const use = this.#uses.get(hash);
    if (!use?.replies.delete(reply) || use.replies.size > 0) return;
    use.cancelTimer?.();
    this.#uses.delete(hash);
  }

  #review(hash: string, use: Use): void {
    use.cancelTimer?.();
    const leftMs = this.#endOf(hash) - this.#clock.now();
    if (leftMs <= 0) for (const reply of use.replies) reply.request.raw.socket.destroy();
    else if (Number.isFinite(leftMs))
      use.cancelTimer = this.#clock.after(Math.min(leftMs, LONGEST_WAIT_MS), () => this.#review(hash, use));
  }
}
