// What the API takes at most. docs/limits.md states each.
import type { Rate } from "../runtime/rate-limit.ts";

export const BODY_BYTES = 2 * 2 ** 20;
/** Of `apply` and plans. */
export const BULK_BODY_BYTES = 64 * 2 ** 20;
export const DEEPEST_JSON = 64;
/** A value that is parsed takes up to a hundred bytes, and one that is invalid a thousand. */
export const VALUES_IN_OBJECT = 20_000;
export const VALUES_IN_BULK_BODY = 4_000_000;

/** Those of a token do not hold for an admin's. */
export interface Limits {
  requestsOfToken: Rate;
  /** Watches and byte streams. */
  streamsOfToken: number;
  bulkRequestsOfToken: number;
  failedSignInsOfAddress: Rate;
  connections: number;
  /** For the TLS handshake, and again for a request's headers. */
  headersMs: number;
  /** For a whole request to arrive. Its answer may take any time. */
  requestMs: number;
}

export const DEFAULT_LIMITS: Limits = {
  requestsOfToken: { perSecond: 1000, burst: 20_000 },
  streamsOfToken: 1000,
  bulkRequestsOfToken: 4,
  failedSignInsOfAddress: { perSecond: 1, burst: 60 },
  connections: 20_000,
  headersMs: 30_000,
  requestMs: 300_000,
};
