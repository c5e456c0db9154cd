// The HTTP API. A route needs an admin's token unless it says otherwise.

import type { Server } from "node:https";
import Fastify, { type FastifyBodyParser, type FastifyError, type FastifyInstance, type FastifyReply } from "fastify";
import { ApiError } from "../resources/api.ts";
import { API_VERSION } from "../resources/object.ts";
import { FOR_READERS, guardRoutes, needs } from "./access.ts";
import { addActionRoutes } from "./action-routes.ts";
import { addAuditRoutes } from "./audit-routes.ts";
import { Auditor } from "./auditor.ts";
import { oversizeOfJson } from "./body-size.ts";
import { addDashboardRoutes } from "./dashboard/routes.ts";
import { addDrainRoutes } from "./drain-routes.ts";
import { addDriftRoutes } from "./drift-routes.ts";
import { JSON_TYPES, sendError, toApiError } from "./errors.ts";
import { addHistoryRoutes } from "./history-routes.ts";
import { addHostRoutes } from "./host-routes.ts";
import { alsoSpeakTls } from "./kubernetes/also-tls.ts";
import { addKubernetesRoutes } from "./kubernetes/routes.ts";
import {
  BODY_BYTES,
  BULK_BODY_BYTES,
  DEFAULT_LIMITS,
  type Limits,
  VALUES_IN_BULK_BODY,
  VALUES_IN_OBJECT,
} from "./limits.ts";
import { addObjectRoutes } from "./object-routes.ts";
import { addOperationRoutes } from "./operation-routes.ts";
import type { Parts } from "./parts.ts";
import { addPlanRoutes } from "./plan-routes.ts";
import { addSessionRoutes } from "./session-routes.ts";
import { finishRequestsAtClose } from "./shutdown.ts";
import { addStreamRoutes } from "./stream-routes.ts";
import { Throttle } from "./throttle.ts";
import type { TlsSource } from "./tls.ts";
import { addTokenRoutes } from "./token-routes.ts";
import { type AdminTokenKeeper, Tokens } from "./tokens.ts";
import { addTrashRoutes } from "./trash-routes.ts";
import { routeUpgrades } from "./upgrades.ts";
import { addWebhookRoutes } from "./webhook-routes.ts";

const LONGEST_NAME = 512;

export interface ApiOptions {
  token: string;
  keeper?: AdminTokenKeeper;
  tls?: TlsSource;
  /** Without `tls`, opens the certificate for the first client that starts a handshake all the same. */
  tlsOnDemand?: () => Promise<TlsSource>;
  /** Among several servers, what comes before every route and passes on what only the leader can do. */
  front?: { guard(app: FastifyInstance): void; isBehind: boolean };
  limits?: Limits;
}

/** Routes check their own input, and leaving out Fastify's schema compilers shortens the start. */
function noCompiler(): never {
  throw new Error("routes have no schemas");
}

export function createApi(
  parts: Parts,
  { token, keeper, front, tls, tlsOnDemand, limits = DEFAULT_LIMITS }: ApiOptions,
): FastifyInstance {
  const { log } = parts.environment;
  const { headersMs, requestMs } = limits;
  const timeouts = { headersTimeout: headersMs, requestTimeout: requestMs, connectionsCheckingInterval: headersMs / 6 };
  const app = Fastify({
    https: tls ? { ...tls.pair, ...timeouts, handshakeTimeout: headersMs } : null,
    ...{ http: timeouts, requestTimeout: requestMs },
    bodyLimit: BODY_BYTES,
    forceCloseConnections: true,
    return503OnClosing: false,
    exposeHeadRoutes: false,
    routerOptions: { maxParamLength: LONGEST_NAME },
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    frameworkErrors: (error, _request, reply) => sendError(reply as FastifyReply, toApiError(error, log)),
  }) as unknown as FastifyInstance;
  app.server.maxConnections = limits.connections;
  if (tls) tls.onChange = (pair): void => (app.server as Server).setSecureContext(pair);
  else if (tlsOnDemand) alsoSpeakTls(app.server, tlsOnDemand, headersMs, log);

  const parseJson = app.getDefaultJsonParser("error", "error");
  app.removeAllContentTypeParsers();
  // Many clients name a content type on every request, even one without a body.
  const parseBody: FastifyBodyParser<string> = (request, body, done) => {
    if (!body) return done(null);
    const mostValues = request.routeOptions.bodyLimit === BULK_BODY_BYTES ? VALUES_IN_BULK_BODY : VALUES_IN_OBJECT;
    const oversize = oversizeOfJson(body, mostValues);
    return oversize ? done(oversize) : parseJson(request, body, done);
  };
  app.addContentTypeParser<string>(JSON_TYPES, { parseAs: "string" }, parseBody);

  const tokens = new Tokens(parts.store, parts.environment.clock, token, keeper);
  const throttle = new Throttle(parts.environment.clock, limits);
  const auditor = new Auditor(parts.environment, parts.store);
  front?.guard(app);
  guardRoutes(app, tokens, throttle);
  auditor.watchRoutes(app);
  // A request that may write lets a large commit go first, where it would otherwise finish it without a pause.
  app.addHook("preHandler", ({ method }, _reply, done) => (method === "GET" ? done() : parts.store.whenFree(done)));
  routeUpgrades(app);
  finishRequestsAtClose(app, parts.environment.clock);
  app.setErrorHandler((thrown: FastifyError, request, reply) => {
    const error = toApiError(thrown, log);
    if (error.reason === "Unauthorized" || error.reason === "Forbidden") auditor.noteRefusal(request, error);
    sendError(reply, error.reason === "Unauthorized" ? throttle.failedSignIn(request, reply, error) : error);
  });
  // A client takes NotFound to mean that an object is gone, so a wrong path has a reason of its own.
  app.setNotFoundHandler((_request, reply) => sendError(reply, new ApiError("NoSuchRoute", "there is no such route")));

  app.get("/readyz", needs("public"), () => {
    if (!parts.store.writable) throw new ApiError("ServiceUnavailable", "the store is not taking writes");
    return "ok";
  });
  const version = { groupVersion: API_VERSION, version: "v1" };
  app.get("/apis", FOR_READERS, () => ({
    apiVersion: "v1",
    kind: "APIGroupList",
    groups: [{ name: "drover", versions: [version], preferredVersion: version }],
  }));
  addObjectRoutes(app, parts);
  addActionRoutes(app, parts);
  addDrainRoutes(app, parts);
  addTrashRoutes(app, parts);
  addHistoryRoutes(app, parts);
  addStreamRoutes(app, parts, auditor);
  addPlanRoutes(app, parts);
  addWebhookRoutes(app, parts);
  addDriftRoutes(app, parts);
  addHostRoutes(app, parts);
  addKubernetesRoutes(app, parts, parseBody);
  addAuditRoutes(app, parts);
  addOperationRoutes(app, parts, auditor);
  addTokenRoutes(app, tokens, tls);
  addSessionRoutes(app, parts, tokens);
  addDashboardRoutes(app, parts, () => front?.isBehind ?? false);
  return app;
}
