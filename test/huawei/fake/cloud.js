// A stateful fake of Huawei Cloud's API. Paths and fields follow Huawei's Go SDK. Where no source gives an error's
// code, or says whether a call is allowed, the fake makes a code up and refuses.
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { flavors, images, imsRoutes } from "./catalog.js";
import { ecsRoutes } from "./ecs.js";
import { elbRoutes } from "./elb.js";
import { evsRoutes } from "./evs.js";
import { natRoutes } from "./nat.js";
import { Project } from "./project.js";
import { insist, Refusal } from "./refusal.js";
import { verifySignature } from "./signature.js";
import { vpcRoutes } from "./vpc.js";

export const ACCOUNT = {
  accessKey: "FAKEACCESSKEY0000001",
  secretKey: "fake-secret-key-that-opens-nothing",
  projectId: "0123456789abcdef0123456789abcdef",
  region: "ap-southeast-1",
};

const SERVICES = { vpc: vpcRoutes, nat: natRoutes, elb: elbRoutes, ecs: ecsRoutes, evs: evsRoutes, ims: imsRoutes };
const ROUTES = Object.entries(SERVICES).flatMap(([service, routes]) =>
  Object.entries(routes).map(([name, handle]) => {
    const pattern = name
      .replaceAll(".", "\\.")
      .replace("{p}", ACCOUNT.projectId)
      .replace(/\{\w+\}/g, "([^/]+)");
    return { service, name, handle, pattern: new RegExp(`^${pattern}$`) };
  }),
);

/** What `fault` may return, besides "lost" for a call that is carried out but gets no reply, and "garbled". */
const FAULTS = {
  throttled: new Refusal(429, "APIGW.0308", "The throttling threshold has been reached"),
  busy: new Refusal(202, "Common.0024", "exceeds flow over limit"),
  broken: new Refusal(503, "APIGW.0203", "Backend timeout"),
};

const withoutHidden = (key, value) => (/^_[^_]/.test(key) ? undefined : value);

export class FakeHuawei extends Project {
  flavors = flavors();
  images = images();
  /** Those that the account's secret key goes with. */
  accessKeys = [ACCOUNT.accessKey];
  /** For `server` and `volume`, a function of the request that returns `{ code, stage, leavesError }` to fail it. */
  failures = {};
  /** Each request, with its time, route and status. */
  calls = [];
  /** Is asked before each call, and may return the name of a fault. */
  fault = () => undefined;
  /** Is told after each call. */
  onCall = () => {};
  #admitted = new Map();

  /** `limit` is for each route, or with `shared` for all together. A pending state lasts one step. */
  constructor({
    clock = Date,
    stepMs = 2000,
    buildSteps = 10,
    listLagMs = 4000,
    pageSize = 2000,
    limit = { calls: 200, perMs: 300_000 },
  } = {}) {
    super({ clock, stepMs, listLagMs, pageSize });
    Object.assign(this, { buildSteps, limit });
  }

  /** Stands in for the global `fetch`, without a socket. */
  fetch = async (url, { method, headers, body = "" }) => {
    const { host, pathname, search } = new URL(url);
    const sent = { ...headers, host };
    const reply = this.answer({ method, target: pathname + search, headers: sent, body: Buffer.from(body) });
    if (!reply) throw new TypeError("fetch failed");
    // A real Response would take most of the time of a test.
    const { status, text = "" } = reply;
    return { status, ok: status < 300, headers: new Map(Object.entries(reply.headers)), text: async () => text };
  };

  /** Serves on loopback, and resolves to the endpoint and a way to stop. */
  async listen(port = 0) {
    const server = http.createServer(async (request, response) => {
      const { method, url: target, headers } = request;
      const body = await buffer(request).catch(() => undefined);
      const reply = body && this.answer({ method, target, headers, body });
      if (reply) response.writeHead(reply.status, reply.headers).end(reply.text);
      else response.destroy();
    });
    await once(server.listen(port, "127.0.0.1"), "listening");
    return { endpoint: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
  }

  /** Calls a route as someone else in the same project would, outside the log and the limits. */
  act(name, body, ...parameters) {
    this.catchUp();
    const request = { body, headers: {}, query: new URLSearchParams() };
    return ROUTES.find((route) => route.name === name).handle(this, request, ...parameters);
  }

  /** A copy of all that the project holds, by sort. */
  inventory() {
    this.catchUp();
    return JSON.parse(JSON.stringify(this.everything(), withoutHidden));
  }

  /** A target may begin with the name of a service, which then has only its own routes, as its own host would. */
  answer(request) {
    this.catchUp();
    const [, service, path, search] = /^(?:\/(vpc|nat|elb|ecs|evs|ims))?([^?]*)(.*)$/.exec(request.target);
    const line = `${request.method} ${path}`;
    const owner = service ?? (path.includes("/jobs/") ? this.jobs.get(path.split("/").at(-1))?._service : undefined);
    const route = ROUTES.find((each) => (owner ?? each.service) === each.service && each.pattern.test(line));
    const call = { at: this.clock.now(), route: route?.name ?? line, requestId: this.newId().replaceAll("-", "") };
    const fault = this.fault(call);
    let body;
    try {
      insist(route, 404, "APIGW.0101", "The API does not exist or has not been published in the environment");
      this.#admit(request, route, fault);
      const text = request.body.toString();
      const parts = {
        headers: request.headers,
        text,
        body: JSON.parse(text || "{}"),
        query: new URLSearchParams(search),
      };
      body = route.handle(this, parts, ...route.pattern.exec(line).slice(1).map(decodeURIComponent));
      call.status = body ? 200 : 204;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      Object.assign(call, { status: error.status, code: error.code, message: error.message });
      body = error.bodyFor(path);
    }
    const text = JSON.stringify(body, withoutHidden);
    this.calls.push(call);
    this.onCall(call);
    const headers = { "x-request-id": call.requestId };
    if (fault === "garbled") return { status: 200, headers, text: "<html>Bad Gateway</html>" };
    return fault === "lost" ? undefined : { status: call.status, headers, text };
  }

  #admit(request, route, fault) {
    const now = this.clock.now();
    const accessKey = this.accessKeys.find((key) => request.headers.authorization?.includes(`=${key},`));
    verifySignature(request, { ...ACCOUNT, accessKey: accessKey ?? ACCOUNT.accessKey }, now);
    insist(request.headers["x-project-id"] === ACCOUNT.projectId, 401, "APIGW.0301", "wrong project");
    const isJson = request.body.length === 0 || request.headers["content-type"]?.startsWith("application/json");
    insist(isJson, 415, "APIGW.0201", "the body is not JSON");
    if (FAULTS[fault]) throw FAULTS[fault];
    const key = this.limit.shared ? "all" : route;
    const recent = (this.#admitted.get(key) ?? []).filter((at) => at > now - this.limit.perMs);
    if (recent.length >= this.limit.calls) throw FAULTS.throttled;
    this.#admitted.set(key, [...recent, now]);
  }
}
