// The HTTP API. A route needs an admin's token unless it says otherwise.

import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply } from "fastify";
import { ApiError } from "../resources/api.ts";
import { API_VERSION } from "../resources/object.ts";
import { guardRoutes, needs } from "./access.ts";
import { addActionRoutes } from "./action-routes.ts";
import { addDrainRoutes } from "./drain-routes.ts";
import { addDriftRoutes } from "./drift-routes.ts";
import { JSON_TYPES, sendError, toApiError } from "./errors.ts";
import { addHistoryRoutes } from "./history-routes.ts";
import { addHostRoutes } from "./host-routes.ts";
import { addObjectRoutes } from "./object-routes.ts";
import type { Parts } from "./parts.ts";
import { addPlanRoutes } from "./plan-routes.ts";
import { addStreamRoutes } from "./stream-routes.ts";
import { addTokenRoutes } from "./token-routes.ts";
import { Tokens } from "./tokens.ts";
import { addTrashRoutes } from "./trash-routes.ts";
import { routeUpgrades } from "./upgrades.ts";
import { addWebhookRoutes } from "./webhook-routes.ts";

const BODY_LIMIT_BYTES = 2 * 2 ** 20;
const LONGEST_NAME = 512;

export interface ApiOptions {
  token: string;
  tls?: { key: string; cert: string };
}

/** Routes check their own input, and leaving out Fastify's schema compilers shortens the start. */
function noCompiler(): never {
  throw new Error("routes have no schemas");
}

export function createApi(parts: Parts, { token, tls }: ApiOptions): FastifyInstance {
  const { log } = parts.environment;
  const app = Fastify({
    https: tls ?? null,
    bodyLimit: BODY_LIMIT_BYTES,
    forceCloseConnections: true,
    exposeHeadRoutes: false,
    routerOptions: { maxParamLength: LONGEST_NAME },
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    frameworkErrors: (error, _request, reply) => sendError(reply as FastifyReply, toApiError(error, log)),
  }) as unknown as FastifyInstance;

  const parseJson = app.getDefaultJsonParser("error", "error");
  app.removeAllContentTypeParsers();
  // Many clients name a content type on every request, even one without a body.
  app.addContentTypeParser<string>(JSON_TYPES, { parseAs: "string" }, (request, body, done) =>
    body ? parseJson(request, body, done) : done(null),
  );

  const tokens = new Tokens(parts.store, parts.environment.clock, token);
  guardRoutes(app, tokens);
  // A request that may write lets a large commit go first, where it would otherwise finish it without a pause.
  app.addHook("preHandler", ({ method }, _reply, done) => (method === "GET" ? done() : parts.store.whenFree(done)));
  routeUpgrades(app);
  app.setErrorHandler((error: FastifyError, _request, reply) => sendError(reply, toApiError(error, log)));
  // A client takes NotFound to mean that an object is gone, so a wrong path has a reason of its own.
  app.setNotFoundHandler((_request, reply) => sendError(reply, new ApiError("NoSuchRoute", "there is no such route")));

  app.get("/readyz", needs("public"), () => {
    if (!parts.store.writable) throw new ApiError("ServiceUnavailable", "the store is not taking writes");
    return "ok";
  });
  const version = { groupVersion: API_VERSION, version: "v1" };
  app.get("/apis", needs("viewer", { keepsToReach: true }), () => ({
    apiVersion: "v1",
    kind: "APIGroupList",
    groups: [{ name: "drover", versions: [version], preferredVersion: version }],
  }));
  addObjectRoutes(app, parts);
  addActionRoutes(app, parts);
  addDrainRoutes(app, parts);
  addTrashRoutes(app, parts);
  addHistoryRoutes(app, parts);
  addStreamRoutes(app, parts);
  addPlanRoutes(app, parts);
  addWebhookRoutes(app, parts);
  addDriftRoutes(app, parts);
  addHostRoutes(app, parts);
  addTokenRoutes(app, tokens, tls?.cert);
  return app;
}
