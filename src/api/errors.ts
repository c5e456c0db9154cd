// Every error is answered as a Kubernetes Status.
import type { FastifyError, FastifyReply } from "fastify";
import { ApiError } from "../resources/api.ts";
import { type Log, messageOf } from "../runtime/log.ts";

export const JSON_TYPES = ["application/json", "application/merge-patch+json"];

/** Fastify's own messages for a bad body may quote it, and it may hold a secret. */
export function toApiError(error: FastifyError, log: Log): ApiError {
  if (error instanceof ApiError) return error;
  if (error.statusCode === 413)
    return new ApiError(
      "RequestEntityTooLarge",
      "the body is over the limit of 2 MiB for an object, or 64 MiB for apply",
    );
  if (error.statusCode === 415)
    return new ApiError("UnsupportedMediaType", `the body must be ${JSON_TYPES.join(" or ")}`);
  if (error.statusCode === 400)
    return new ApiError("BadRequest", "the request is malformed; a body must be valid JSON");
  log.error({ cause: messageOf(error), stack: error.stack }, "a request failed");
  return new ApiError("InternalError", "the request failed; the server's log has the cause");
}

export function sendError(reply: FastifyReply, error: ApiError): void {
  const status = error.toStatus();
  reply.code(status.code).type("application/json").send(status);
}
