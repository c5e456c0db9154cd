// Each route declares whom it is for, as in `app.get(path, needs("viewer"), handler)`. One that does not is an admin's.
import type { FastifyInstance, FastifyRequest } from "fastify";
import { ApiError } from "../resources/api.ts";
import type { Caller, Tokens } from "./tokens.ts";

/**
 * `public` takes no token, so the route must check a signature or the like itself. `viewer` must change nothing and
 * show no sensitive value. `agent` is for the host that the path's `:host` names. An admin may use any route.
 */
export type Access = "public" | Caller["role"];
type Rule = Access | ((request: FastifyRequest) => Access);

declare module "fastify" {
  interface FastifyContextConfig {
    access?: Rule;
  }
  interface FastifyRequest {
    /** Absent on a public route. */
    caller?: Caller;
  }
}

export function needs(access: Rule): { config: { access: Rule } } {
  return { config: { access } };
}

/** Whether the caller must learn nothing of sensitive values, not even that a guess is right. */
export function isBlind({ caller }: FastifyRequest): boolean {
  return caller?.role !== "admin";
}

function refusalOf(request: FastifyRequest, access: Access, { role, host }: Caller): string | undefined {
  if (role === "admin") return undefined;
  if (role === "viewer") return access === role ? undefined : "this token is a viewer's, which may only read and plan";
  const isOwn = access === role && (request.params as { host?: string }).host === host;
  return isOwn ? undefined : `this token is good only for the agent of host ${host}`;
}

function check(request: FastifyRequest, tokens: Tokens): ApiError | undefined {
  const rule = request.is404 ? "viewer" : (request.routeOptions.config.access ?? "admin");
  const access = typeof rule === "function" ? rule(request) : rule;
  if (access === "public") return undefined;
  const [, given = ""] = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? "") ?? [];
  request.caller = tokens.identify(given, request.raw.socket);
  if (!request.caller) return new ApiError("Unauthorized", "a valid token is needed, as Authorization: Bearer TOKEN");
  const refusal = refusalOf(request, access, request.caller);
  return refusal === undefined ? undefined : new ApiError("Forbidden", refusal);
}

export function guardRoutes(app: FastifyInstance, tokens: Tokens): void {
  app.decorateRequest("caller");
  app.addHook("onRequest", (request, _reply, done) => done(check(request, tokens)));
}
