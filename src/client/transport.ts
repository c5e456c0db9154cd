import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { ApiError, STREAM_PROTOCOL, type Status } from "../resources/api.ts";
import { splitToken } from "../resources/token.ts";
import { messageOf } from "../runtime/log.ts";
import type { Connection } from "./connection.ts";
import { patiently } from "./patience.ts";
import { PinnedAgent } from "./pinned-agent.ts";

export interface Call {
  method: string;
  path: string;
  query?: object;
  body?: unknown;
  signal?: AbortSignal;
}

export function errorFrom(status: Status): ApiError {
  return new ApiError(status.reason, status.message, status.details?.causes);
}

/** HTTP to one server. An ApiError is the server's own answer; any other error leaves the outcome unknown. */
export class Transport {
  readonly #connection: Connection;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#protocol = connection.server.startsWith("https:") ? https : http;
    const { fingerprint } = splitToken(connection.token);
    this.#agent =
      fingerprint && this.#protocol === https && !connection.ca
        ? new PinnedAgent(fingerprint)
        : new this.#protocol.Agent({ keepAlive: true, ca: connection.ca });
  }

  async json<T>(call: Call): Promise<T> {
    return this.#parse(await this.open(call));
  }

  /** Resolves when the headers of a successful response have come. */
  async open(call: Call): Promise<http.IncomingMessage> {
    const contentType = call.method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const body = call.body === undefined ? undefined : JSON.stringify(call.body);
    // Node works out the length for most methods, but sends a DELETE's body unframed.
    const headers = body ? { "content-type": contentType, "content-length": Buffer.byteLength(body) } : {};
    const send = async (): Promise<http.IncomingMessage> =>
      (await once(this.#request(call, headers).end(body), "response"))[0];
    const response = await patiently(send, call.signal).catch((error) => {
      throw call.signal?.aborted ? error : this.#unreachable(error);
    });
    if (Number(response.statusCode) >= 300) throw await this.#refusal(response);
    return response;
  }

  upgrade(path: string, timeoutMs?: number): Promise<Duplex> {
    const giveUp = new AbortController();
    const timer = timeoutMs && setTimeout(() => giveUp.abort(), timeoutMs);
    return new Promise<Duplex>((resolve, reject) => {
      this.#request({ method: "GET", path, signal: giveUp.signal }, { connection: "Upgrade", upgrade: STREAM_PROTOCOL })
        .on("upgrade", (_, socket, head) => {
          socket.unshift(head);
          resolve(socket);
        })
        .on("response", (response) => this.#refusal(response).then(reject, reject))
        .on("error", (error) => reject(this.#unreachable(giveUp.signal.aborted ? "no answer in time" : error)))
        .end();
    }).finally(() => clearTimeout(timer));
  }

  close(): void {
    this.#agent.destroy();
  }

  #request({ method, path, query = {}, signal }: Call, headers: http.OutgoingHttpHeaders): http.ClientRequest {
    const url = new URL(this.#connection.server + path);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined && value !== false) url.searchParams.set(name, String(value));
    }
    const authorization = `Bearer ${this.#connection.token}`;
    return this.#protocol.request(url, { method, signal, agent: this.#agent, headers: { authorization, ...headers } });
  }

  #unreachable(cause: unknown): Error {
    return new Error(`cannot reach ${this.#connection.server}: ${messageOf(cause)}`, { cause });
  }

  #stranger({ statusCode }: http.IncomingMessage): Error {
    return new Error(`${this.#connection.server} answered ${statusCode}, and not as drover would`);
  }

  async #parse<T>(response: http.IncomingMessage): Promise<T> {
    try {
      return JSON.parse(await text(response));
    } catch (error) {
      throw error instanceof SyntaxError ? this.#stranger(response) : this.#unreachable(error);
    }
  }

  /** A proxy's 404 must not pass for drover's word that an object is gone, so only a Status counts. */
  async #refusal(response: http.IncomingMessage): Promise<Error> {
    const status = await this.#parse<Status | null>(response);
    return status?.kind === "Status" ? errorFrom(status) : this.#stranger(response);
  }
}
