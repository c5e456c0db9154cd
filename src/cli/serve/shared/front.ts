// Comes before every route of a server that shares its store: a request is served here, or by the leader.
import { createHmac } from "node:crypto";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { sendError } from "../../../api/errors.ts";
import { collectionRoute } from "../../../api/object-routes.ts";
import { API_ROOT, ApiError } from "../../../resources/api.ts";
import { KINDS } from "../../../resources/registry.ts";
import { sameJson } from "../../../resources/same-json.ts";
import { FORWARDED_HEADER, STALE_HEADER, UNTRIED_HEADER, VOUCHED_HEADER } from "../../../resources/servers.ts";
import { isSameSecret } from "../../../runtime/digest.ts";
import type { Environment } from "../../../runtime/environment.ts";
import { messageOf } from "../../../runtime/log.ts";
import type { Address } from "../../../store/shared/database.ts";
import { type Election, SILENCE_MS } from "../../../store/shared/election.ts";
import { Forwarder } from "./forward.ts";

/** How long a request waits for a leader: time enough to replace one that has frozen. */
const PATIENCE_MS = 2 * SILENCE_MS.replaced;
/** The same while the database is out of reach, which a brief break is over within. */
const CUT_OFF_PATIENCE_MS = 1000;

/** The routes that read only what is durable. Any other of the API goes to the leader. */
const READS = new Set(
  [...KINDS, { plural: "events", namespaced: true }].flatMap((kind) => [
    collectionRoute(kind),
    `${collectionRoute(kind)}/:name`,
    `${API_ROOT}/${kind.plural}`,
  ]),
);

function isRead({ method, routeOptions: { url } }: FastifyRequest): boolean {
  return url === undefined || (method === "GET" && (READS.has(url) || !url.startsWith(API_ROOT)));
}

/** The leader would hang up on it in mid-body, and its refusal might be lost. This server can refuse it as well. */
function isTooLarge({ method, headers, routeOptions: { url, bodyLimit } }: FastifyRequest): boolean {
  return method !== "GET" && url?.startsWith(API_ROOT) === true && Number(headers["content-length"]) > bodyLimit;
}

function refuse(reply: FastifyReply, message: string): void {
  sendError(reply.header(UNTRIED_HEADER, "1"), new ApiError("ServiceUnavailable", message));
}

export class Front {
  /** Until it is set, the server is not ready. */
  hasStarted = false;
  readonly #environment: Environment;
  readonly #election: Election;
  readonly #isOnDuty: () => boolean;
  readonly #waiting = new Set<() => void>();
  #leader: { epoch: number; forwarder: Forwarder } | undefined;

  /** `isOnDuty` tells whether this server leads and has started all that a leader runs. */
  constructor(environment: Environment, election: Election, isOnDuty: () => boolean) {
    this.#environment = environment;
    this.#election = election;
    this.#isOnDuty = isOnDuty;
    election.onRound(() => this.lookAgain());
  }

  get isBehind(): boolean {
    return Boolean(this.#election.failure);
  }

  guard(app: FastifyInstance): void {
    app.addHook("onRequest", (request, reply, done) => {
      const { [FORWARDED_HEADER]: ip, [VOUCHED_HEADER]: proof } = request.headers;
      // Failed sign-ins count against their sender, and not against all who come by way of one follower.
      if (proof && isSameSecret(`${proof}`, this.#proofOf(`${ip}`)))
        Object.defineProperty(request, "ip", { value: ip });
      const isHere = (this.#election.isSure && this.#isOnDuty()) || isTooLarge(request);
      if (isHere) done();
      else (isRead(request) ? this.#read(request, reply) : this.#route(reply)).then((goesOn) => goesOn && done(), done);
    });
    app.addHook("onClose", async () => this.#leader?.forwarder.close());
  }

  /** Who leads may have changed. What was passed on to a deposed leader would otherwise wait for as long as it is frozen. */
  lookAgain(): void {
    if (this.#leader && this.#leader.epoch !== this.#election.epoch) {
      this.#leader.forwarder.close();
      this.#leader = undefined;
    }
    for (const wake of this.#waiting) wake();
    this.#waiting.clear();
  }

  /** Catching up first makes a read show every write that any server has acknowledged. */
  async #read({ routeOptions }: FastifyRequest, reply: FastifyReply): Promise<boolean> {
    const isProbe = routeOptions.url === "/readyz";
    if (!this.#election.failure && !isProbe) await this.#election.refresh();
    const { failure } = this.#election;
    if (failure) reply.raw.setHeader(STALE_HEADER, "1");
    if (!isProbe) return true;
    if (failure) refuse(reply, "this server cannot keep up with the database");
    else if (!this.hasStarted) refuse(reply, "this server is starting");
    else reply.send("ok");
    return false;
  }

  /** Resolves to whether the request is to be served here. */
  async #route(reply: FastifyReply): Promise<boolean> {
    const { clock, log } = this.#environment;
    const { raw: incoming, ip = "gone" } = reply.request;
    const added = { [FORWARDED_HEADER]: ip, [VOUCHED_HEADER]: this.#proofOf(ip) };
    const cameAt = clock.elapsed();
    let obstacle = "no server leads at the moment";
    for (; !incoming.socket.destroyed; await new Promise<void>((resolve) => this.#waiting.add(resolve))) {
      if (this.#election.isSure && this.#isOnDuty()) return true;
      if (incoming.headers[FORWARDED_HEADER] && !this.#election.leads) break;
      const { leader, failure } = this.#election;
      const forwarder = leader?.address && this.#forwarderTo(leader.epoch, leader.address);
      const outgoing = await forwarder?.connect(incoming, added).catch((error) => {
        obstacle = "this server cannot reach the leader; its log has the cause at level debug";
        log.debug({ leader: forwarder.address.url, cause: messageOf(error) }, "cannot reach the leader");
      });
      if (forwarder && outgoing) {
        await forwarder.pass(outgoing, reply).catch(() => {
          throw new ApiError("ServiceUnavailable", "the leader went away, and may or may not have done as asked");
        });
        return false;
      }
      if (failure) obstacle = "this server cannot keep up with the database";
      if (clock.elapsed() - cameAt >= (failure ? CUT_OFF_PATIENCE_MS : PATIENCE_MS)) break;
    }
    refuse(reply, obstacle);
    return false;
  }

  /** Only servers have the key. */
  #proofOf(ip: string): string {
    const { inForce } = this.#election.store.keyring;
    return createHmac("sha256", inForce).update(`${FORWARDED_HEADER} ${ip}`).digest("base64url");
  }

  #forwarderTo(epoch: number, address: Address): Forwarder {
    if (this.#leader?.epoch !== epoch || !sameJson(this.#leader.forwarder.address, address)) {
      this.#leader?.forwarder.close();
      this.#leader = { epoch, forwarder: new Forwarder(address) };
    }
    return this.#leader.forwarder;
  }
}
