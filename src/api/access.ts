// Each route declares whom it is for, as in `app.get(path, needs("viewer"), handler)`. One that does not is an admin's.

import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { ApiError } from "../resources/api.ts";
import type { Deed } from "../resources/audit.ts";
import type { Caller } from "../resources/token.ts";
import { describeReach, reaches } from "./reach.ts";
import type { Throttle } from "./throttle.ts";
import { tokenIn } from "./token-secrets.ts";
import type { Tokens } from "./tokens.ts";

/**
 * `public` takes no token, so the route must check a signature or the like itself. `viewer` must change nothing.
 * `editor` must write as `authorOf(request)`. Neither may show a sensitive value. `agent` is for the host that the
 * path's `:host` names. An editor may use a viewer's routes, and an admin all.
 */
export type Access = "public" | Caller["role"];
type Rule = Access | ((request: FastifyRequest) => Access);

interface Terms {
  /**
   * The handler keeps to the caller's namespaces by itself. Without this, a token that has namespaces is let in only
   * if the path's `:namespace` is one of them.
   */
  keepsToReach?: true;
  /** The dashboard uses it. Its sessions are good for no other route. */
  forSessions?: true;
  /** What to put on the audit trail, where the path does not say it; or false if the route leaves no record to add. */
  audit?: false | ((request: FastifyRequest) => Partial<Deed>);
  /** The handler of a recorded route honours `dryRun`. Without this, a dry run is refused rather than carried out. */
  dryRuns?: true;
}

declare module "fastify" {
  interface FastifyContextConfig extends Terms {
    access?: Rule;
  }
  interface FastifyRequest {
    /** Absent on a public route. */
    caller?: Caller;
  }
}

export function needs(access: Rule, terms: Terms = {}): { config: Terms & { access: Rule } } {
  return { config: { access, ...terms } };
}

export const FOR_READERS = needs("viewer", { keepsToReach: true });

/** Whether the caller must learn nothing of sensitive values, not even that a guess is right. */
export function isBlind({ caller }: FastifyRequest): boolean {
  return caller?.role !== "admin";
}

function refusalOf(request: FastifyRequest, access: Access, caller: Caller): string | undefined {
  const { role } = caller;
  if (caller.isSession && !request.routeOptions.config.forSessions) return "a session is good only for the dashboard";
  if (role === "admin") return undefined;
  const { host, namespace } = request.params as { host?: string; namespace?: string };
  if (role === "agent")
    return access === role && host === caller.host
      ? undefined
      : `this token is good only for the agent of host ${caller.host}`;
  if (access !== "viewer" && access !== role)
    return role === "viewer"
      ? "this token is a viewer's, which may only read and plan"
      : "this token is an editor's, and only an admin may do that";
  const leftToRoute = namespace === undefined && (request.is404 || request.routeOptions.config.keepsToReach);
  return leftToRoute || reaches(caller, namespace) ? undefined : describeReach(caller);
}

function check(request: FastifyRequest, reply: FastifyReply, tokens: Tokens, throttle: Throttle): ApiError | undefined {
  const rule = request.is404 ? "viewer" : (request.routeOptions.config.access ?? "admin");
  const access = typeof rule === "function" ? rule(request) : rule;
  if (access === "public") return throttle.admit(request, reply);
  const caller = tokens.identify(tokenIn(request.headers), reply);
  if (typeof caller === "string") return new ApiError("Unauthorized", caller);
  request.caller = caller;
  const refusal = refusalOf(request, access, caller);
  return throttle.admit(request, reply) ?? (refusal === undefined ? undefined : new ApiError("Forbidden", refusal));
}

export function guardRoutes(app: FastifyInstance, tokens: Tokens, throttle: Throttle): void {
  app.decorateRequest("caller");
  app.addHook("onRequest", (request, reply, done) => done(check(request, reply, tokens, throttle)));
}
