import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { STATUS_CODES } from "../resources/api.ts";
import { retryAfterMs } from "../runtime/retry-after.ts";

const PATIENCE_MS = 60_000;

/** Sends again for as long as the server asks to come back later, up to a minute. It has then done nothing. */
export async function patiently(send: () => Promise<IncomingMessage>, signal?: AbortSignal): Promise<IncomingMessage> {
  for (let waitedMs = 0; ; ) {
    const response = await send();
    const waitMs = response.statusCode === STATUS_CODES.TooManyRequests && retryAfterMs(response.headers, Date.now());
    if (!waitMs || waitedMs + waitMs > PATIENCE_MS) return response;
    waitedMs += waitMs;
    response.resume();
    await sleep(waitMs, undefined, { signal });
  }
}
