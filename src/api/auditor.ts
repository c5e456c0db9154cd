// Puts requests on the audit trail. A route that may change something is recorded unless it says otherwise.
import type { FastifyInstance, FastifyRequest, RouteHandlerMethod } from "fastify";
import type { ApiError, WriteOptions } from "../resources/api.ts";
import type { Deed } from "../resources/audit.ts";
import { idOf, type Named } from "../resources/object.ts";
import { KINDS } from "../resources/registry.ts";
import type { Environment } from "../runtime/environment.ts";
import { RateLimit } from "../runtime/rate-limit.ts";
import { recordDeed, type Trail } from "../store/audit.ts";
import type { Store } from "../store/store.ts";
import { callerOf, refuseDryRun } from "./requests.ts";

/** For each token, and for all strangers together. */
const REFUSALS_RECORDED = { perSecond: 0.1, burst: 30 };
const [STRANGERS, ADMIN_TOKEN] = ["(strangers)", "(admin)"];

/** `/apis/drover/v1/namespaces/:namespace/machines/:name/suspend` gives the plural and the verb. */
const ACTION_ROUTE = /\/(\w+)\/:(?:name|host)\b(?:\/(\w+))?/;
const OTHER_KINDS: Record<string, string> = { hosts: "Host", tokens: "Token" };

function deedIn(request: FastifyRequest): Deed {
  const { url = "", config } = request.routeOptions;
  const [, plural, verb = request.method.toLowerCase()] = ACTION_ROUTE.exec(url) ?? [];
  const { host, name = host ?? "", namespace } = request.params as Partial<Named> & { host?: string };
  const kind = KINDS.find((each) => each.plural === plural)?.kind ?? OTHER_KINDS[plural ?? ""];
  const object = kind ? idOf({ kind, namespace, name }) : url;
  return { by: callerOf(request), action: verb, object, detail: "", ...(config.audit ? config.audit(request) : {}) };
}

export class Auditor {
  readonly #environment: Environment;
  readonly #store: Store;
  readonly #refusals: RateLimit;
  readonly #passedOver = new Map<string, number>();
  #writes = 0;

  constructor(environment: Environment, store: Store) {
    this.#environment = environment;
    this.#store = store;
    this.#refusals = new RateLimit(environment.clock, REFUSALS_RECORDED);
    store.onWrite(() => this.#writes++);
  }

  /** Call it before any route is added. */
  watchRoutes(app: FastifyInstance): void {
    app.addHook("onRoute", (route) => {
      const { access = "admin", audit } = route.config ?? {};
      if (route.method === "GET" || access === "viewer" || access === "public" || audit === false) return;
      route.handler = this.#recording(app, route.handler, access === "admin" ? "admin" : "changes");
    });
  }

  /** For a request that changes nothing but has to be known of. Resolves once its record is durable. */
  async note(request: FastifyRequest): Promise<void> {
    if (this.#record("changes", deedIn(request))) await this.#store.flushed();
  }

  /** A stranger's path is not repeated, since it could hold anything. */
  noteRefusal(request: FastifyRequest, { message }: ApiError): void {
    const key = request.caller ? (request.caller.name ?? ADMIN_TOKEN) : STRANGERS;
    const passedOver = this.#passedOver.get(key) ?? 0;
    if (!this.#refusals.take(key)) return void this.#passedOver.set(key, passedOver + 1);
    this.#passedOver.delete(key);
    const path = request.caller ? request.url.split("?", 1)[0] : request.routeOptions.url;
    const deed = {
      by: callerOf(request),
      action: "refused",
      object: `${request.method} ${path ?? "(no route)"}`,
      detail: `${passedOver > 0 ? `after ${passedOver} that are not recorded; ` : ""}${message.split("\n", 1)[0]}`,
    };
    this.#store.whenFree(() => this.#record("refusals", deed));
  }

  /** Writes of one turn of the event loop are stored together, so a handler that writes at once is recorded at once. */
  #recording(app: FastifyInstance, handler: RouteHandlerMethod, trail: Trail): RouteHandlerMethod {
    return async (request, reply) => {
      if (!request.routeOptions.config.dryRuns) refuseDryRun(request);
      const writesBefore = this.#writes;
      const answer = handler.call(app, request, reply);
      const hasWritten = this.#writes !== writesBefore;
      if (hasWritten) this.#record(trail, deedIn(request));
      const result = await answer;
      if (!hasWritten && !(request.query as WriteOptions).dryRun && this.#record(trail, deedIn(request)))
        await this.#store.flushed();
      return result;
    };
  }

  /** A store that takes no writes must not keep an admin from a console, so then the log has to do. */
  #record(trail: Trail, deed: Deed): boolean {
    const { writable } = this.#store;
    if (writable) this.#store.write((draft) => recordDeed(draft, this.#environment.clock, trail, deed));
    else this.#environment.log.warn({ ...deed }, "not on the audit trail, since this server is not writing");
    return writable;
  }
}
