// Passes one request on to the leader as it came, with the caller's own token, and the answer back.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { Socket } from "node:net";
import { pipeline } from "node:stream";
import { setImmediate } from "node:timers/promises";
import type { FastifyReply } from "fastify";
import { upgradeOf } from "../../../api/upgrades.ts";
import { PinnedAgent } from "../../../client/pinned-agent.ts";
import { joinStreams } from "../../../runtime/join-streams.ts";
import type { Address } from "../../../store/shared/database.ts";

const CONNECT_MS = 2000;

/** The connections to one leader. Closing it ends all that is under way. */
export class Forwarder {
  readonly address: Address;
  readonly #agent: http.Agent;
  readonly #open = new Set<{ destroy(): void }>();

  constructor(address: Address) {
    this.address = address;
    this.#agent = address.fingerprint ? new PinnedAgent([address.fingerprint]) : new http.Agent({ keepAlive: true });
  }

  /** Rejects with nothing read or sent if the leader cannot be reached, so that the request can go to the next. */
  async connect(
    { method, url: path, headers }: http.IncomingMessage,
    added: http.OutgoingHttpHeaders,
  ): Promise<http.ClientRequest> {
    const { connection: _, expect: __, ...passed } = headers;
    const outgoing = (this.address.fingerprint ? https : http).request(this.address.url, {
      method,
      path,
      agent: this.#agent,
      headers: {
        ...passed,
        ...(headers.upgrade && { connection: "Upgrade" }),
        ...added,
      },
    });
    outgoing.on("error", () => {});
    try {
      const signal = AbortSignal.timeout(CONNECT_MS);
      const [socket]: Socket[] = await once(outgoing, "socket", { signal });
      if (socket?.connecting) await once(socket, "connect", { signal });
      // The end of a kept connection may have come together with this request, and be unread as yet.
      else await setImmediate();
      if (socket?.destroyed || socket?.readableEnded) throw new Error("it has hung up");
      return outgoing;
    } catch (error) {
      outgoing.destroy();
      throw error;
    }
  }

  /** Resolves once the leader's answer has begun. If it rejects, the leader may or may not have acted. */
  pass(outgoing: http.ClientRequest, reply: FastifyReply): Promise<void> {
    const incoming = reply.request.raw;
    return new Promise((resolve, reject) => {
      const abandon = (): void => void outgoing.destroy();
      reply.raw.once("close", abandon);
      this.#open.add(outgoing);
      outgoing
        .on("error", reject)
        .on("close", () => {
          this.#open.delete(outgoing);
          reject(new Error("the connection ended"));
        })
        .on("response", (response) => {
          const { connection, "keep-alive": _, "transfer-encoding": __, ...headers } = response.headers;
          // The rest of a body that the leader has refused is not read.
          if (connection === "close") headers.connection = connection;
          reply.hijack().raw.writeHead(response.statusCode as number, headers);
          if (!headers["content-length"]) reply.raw.flushHeaders();
          pipeline(response, reply.raw, () => {});
          resolve();
        })
        .on("upgrade", ({ headers }, socket, head) => {
          reply.raw.off("close", abandon);
          socket.unshift(head);
          socket.allowHalfOpen = true;
          this.#open.add(socket.once("close", () => this.#open.delete(socket)));
          joinStreams(upgradeOf(reply, headers)(), socket);
          resolve();
        });
      if (incoming.headers.upgrade) outgoing.end();
      else incoming.pipe(outgoing);
    });
  }

  close(): void {
    for (const each of this.#open) each.destroy();
    this.#agent.destroy();
  }
}
