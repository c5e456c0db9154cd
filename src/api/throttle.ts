// Keeps one token, or one stranger, from taking up the server. An admin's token is never held back.
import type { FastifyReply, FastifyRequest } from "fastify";
import { ApiError } from "../resources/api.ts";
import type { Clock } from "../runtime/clock.ts";
import { RateLimit } from "../runtime/rate-limit.ts";
import { BULK_BODY_BYTES, type Limits } from "./limits.ts";
import { whenOver } from "./request-end.ts";

function tooMany(reply: FastifyReply, waitMs: number, message: string): ApiError {
  reply.header("retry-after", Math.max(1, Math.ceil(waitMs / 1000)));
  return new ApiError("TooManyRequests", message);
}

export class Throttle {
  readonly #limits: Limits;
  readonly #requests: RateLimit;
  readonly #failures: RateLimit;
  /** How many of each sort of request each token has under way. */
  readonly #open = new Map<string, number>();

  constructor(clock: Clock, limits: Limits) {
    this.#limits = limits;
    this.#requests = new RateLimit(clock, limits.requestsOfToken);
    this.#failures = new RateLimit(clock, limits.failedSignInsOfAddress);
  }

  /** Call it once the caller is known, before the body is read. */
  admit(request: FastifyRequest, reply: FastifyReply): ApiError | undefined {
    const { caller, raw } = request;
    if (caller?.role === "admin") return undefined;
    // A webhook's secret may be weak enough to guess, unlike a token, so past the limit it is not even checked.
    if (!caller) return request.method === "GET" ? undefined : this.#afterFailures(request, reply);
    const { name = "" } = caller;
    const { requestsOfToken, streamsOfToken, bulkRequestsOfToken } = this.#limits;
    if (!this.#requests.take(name)) {
      const message = `token ${name} is over its limit of ${requestsOfToken.perSecond} requests a second`;
      return tooMany(reply, this.#requests.waitMs(name), message);
    }
    // The route decides first, since any request can be dressed up as a watch.
    if (request.routeOptions.bodyLimit === BULK_BODY_BYTES) {
      const message = `token ${name} is at its limit of ${bulkRequestsOfToken} applies and plans at once`;
      return this.#hold(reply, message, bulkRequestsOfToken);
    }
    if ((request.query as { watch?: unknown }).watch === undefined && !raw.headers.upgrade) return undefined;
    return this.#hold(reply, `token ${name} is at its limit of ${streamsOfToken} watches and streams`, streamsOfToken);
  }

  /** What to answer a failed sign-in with. A valid token from the same address is not affected. */
  failedSignIn(request: FastifyRequest, reply: FastifyReply, error: ApiError): ApiError {
    return this.#failures.take(request.ip) ? error : (this.#afterFailures(request, reply, error) ?? error);
  }

  #afterFailures({ ip }: FastifyRequest, reply: FastifyReply, cause?: ApiError): ApiError | undefined {
    const waitMs = this.#failures.waitMs(ip);
    if (waitMs === 0) return undefined;
    return tooMany(reply, waitMs, `too many failed sign-ins from this address${cause ? `: ${cause.message}` : ""}`);
  }

  /** Counts the request, under the words that would refuse it, until its answer or its connection ends. */
  #hold(reply: FastifyReply, refusal: string, most: number): ApiError | undefined {
    const open = this.#open.get(refusal) ?? 0;
    if (open >= most) return tooMany(reply, 0, refusal);
    this.#open.set(refusal, open + 1);
    whenOver(reply, () => {
      const left = (this.#open.get(refusal) ?? 1) - 1;
      if (left > 0) this.#open.set(refusal, left);
      else this.#open.delete(refusal);
    });
    return undefined;
  }
}
