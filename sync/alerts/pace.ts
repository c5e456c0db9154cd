// When a webhook may next be used. Alerts that share a URL share its allowance.
import { FORMATS } from "./formats.ts";
import type { Target } from "./target.ts";

const LEAST_GAP_MS = 1000;
/** Longer than the span of any quota. */
const FORGOTTEN_AFTER_MS = 24 * 3_600_000;

export class Pace {
  readonly #webhooks = new Map<string, { recent: number[]; freeAt: number }>();

  waitMs({ url }: Target, now: number): number {
    return (this.#webhooks.get(url.href)?.freeAt ?? now) - now;
  }

  spend(target: Target, now: number): void {
    const { messages = Number.POSITIVE_INFINITY, perMs = 0 } = FORMATS[target.format].quota ?? {};
    for (const [href, { freeAt }] of this.#webhooks) if (freeAt < now - FORGOTTEN_AFTER_MS) this.#webhooks.delete(href);
    const recent = [...(this.#webhooks.get(target.url.href)?.recent ?? []).filter((at) => at > now - perMs), now];
    const freeAt = recent.length >= messages ? (recent.at(-messages) as number) + perMs : now;
    this.#webhooks.set(target.url.href, { recent, freeAt });
    this.pause(target, now, 0);
  }

  /** The gap counts from the reply as well, since a request may have been slow to arrive. */
  pause({ url }: Target, now: number, pauseMs: number): void {
    const webhook = this.#webhooks.get(url.href);
    if (webhook) webhook.freeAt = Math.max(webhook.freeAt, now + LEAST_GAP_MS, now + pauseMs);
  }
}
