// The request for a message, and what its reply means.
import { createHmac } from "node:crypto";
import { retryAfterMs } from "../../src/runtime/retry-after.ts";
import { LONGEST_PAUSE_MS, type Reply, type Request } from "../post.ts";
import { FORMATS } from "./formats.ts";
import type { Message } from "./message.ts";
import type { Target } from "./target.ts";

/** As the Standard Webhooks specification has it. */
function signature(key: string, signed: string): string {
  const bytes = key.startsWith("whsec_") ? Buffer.from(key.slice("whsec_".length), "base64") : key;
  return `v1,${createHmac("sha256", bytes).update(signed).digest("base64")}`;
}

/** `id` stays the same when the same message is sent again. */
export function requestFor(target: Target, message: Message, alert: string, id: string, now: number): Request {
  const { format, signingKey } = target;
  const body = JSON.stringify(FORMATS[format].body(message, alert));
  const headers: Request["headers"] = { "content-type": "application/json; charset=utf-8", "user-agent": "drover" };
  const url = new URL(target.url);
  // Without this, Discord answers 204 even if it has not saved the message.
  if (format === "discord") url.searchParams.set("wait", "true");
  if (format === "json") {
    const time = String(Math.floor(now / 1000));
    Object.assign(headers, { "webhook-id": id, "webhook-timestamp": time });
    if (signingKey) headers["webhook-signature"] = signature(signingKey, `${id}.${time}.${body}`);
  }
  return { url, headers, body };
}

export interface Outcome {
  /**
   * `Failing` may pass by itself. `Rejected` needs a person, and `Gone` a new URL. `Unacceptable` is about the
   * message, which would then block the ones behind it for ever.
   */
  result: "Delivered" | "Failing" | "Rejected" | "Gone" | "Unacceptable";
  cause: string;
  /** How long the service asks to be left alone. */
  pauseMs: number;
}

type Answer = Extract<Reply, { status: number }>;

function pauseIn({ status, headers, body }: Answer, now: number): number {
  const seconds = [
    retryAfterMs(headers, now) / 1000,
    status === 429 && Number(/"retry_after"\s*:\s*([\d.]+)/.exec(body)?.[1]),
    headers["x-ratelimit-remaining"] === "0" && Number(headers["x-ratelimit-reset-after"]),
  ];
  return Math.min(Math.max(0, ...seconds.map((each) => (each || 0) * 1000)), LONGEST_PAUSE_MS);
}

function resultOf({ format }: Target, { status, body }: Answer): Outcome["result"] {
  // The older connectors of Teams report failure with 200.
  if (status < 300) return format === "teams" && /\b(failed|error)\b/i.test(body) ? "Failing" : "Delivered";
  if (FORMATS[format].gone?.includes(status)) return "Gone";
  if ([400, 413, 422].includes(status)) return "Unacceptable";
  return status === 408 || status === 429 || (status >= 500 && status !== 501) ? "Failing" : "Rejected";
}

export function outcomeOf(target: Target, reply: Reply, now: number): Outcome {
  if (reply.status === undefined)
    return { result: "Failing", cause: `the receiver cannot be reached: ${reply.cause}`, pauseMs: 0 };
  const { status, body } = reply;
  const result = resultOf(target, reply);
  // Slack names the cause in one word, such as channel_is_archived.
  const isWord = /^[a-z]+(_[a-z]+){1,4}$/.test(body) && !target.url.href.includes(body);
  const detail = status < 300 ? " with an error" : status < 400 ? ", a redirect, which is not followed" : "";
  const cause = `the receiver answered ${status}${isWord ? ` ${body}` : detail}`;
  return { result, cause, pauseMs: pauseIn(reply, now) };
}
