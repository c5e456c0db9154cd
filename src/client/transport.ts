import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { ApiError, STREAM_PROTOCOL, type Status } from "../resources/api.ts";
import { STALE_HEADER, UNTRIED_HEADER } from "../resources/servers.ts";
import { splitToken } from "../resources/token.ts";
import { messageOf } from "../runtime/log.ts";
import { type Connection, urlsIn } from "./connection.ts";
import { patiently } from "./patience.ts";
import { PinnedAgent, pinsIn } from "./pinned-agent.ts";
import { Servers } from "./servers.ts";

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

const PROBE_TIMEOUT_MS = 4000;

/** Marks a failure after which the request may go to another server, since nothing was done about it. */
const untried = new WeakSet<Error>();

function isUntried(error: unknown): boolean {
  const { cause } = error as Error & { cause?: NodeJS.ErrnoException & { errors?: NodeJS.ErrnoException[] } };
  return untried.has(error as Error) || /^(connect|getaddrinfo)$/.test((cause?.errors?.[0] ?? cause)?.syscall ?? "");
}

/** HTTP to a server, or to any of several. An ApiError is the server's own answer; any other leaves the outcome unknown. */
export class Transport {
  readonly #connection: Connection;
  readonly #servers: Servers;
  readonly #plain = new http.Agent({ keepAlive: true });
  readonly #secure: http.Agent;

  constructor(connection: Connection) {
    const { server, token, ca } = connection;
    this.#connection = connection;
    this.#servers = new Servers(urlsIn(server), (url, needless) => this.#isReady(url, needless));
    const pins = ca ? pinsIn(ca) : splitToken(token).pins;
    this.#secure = pins.length > 0 ? new PinnedAgent(pins, ca) : new https.Agent({ keepAlive: true, ca });
  }

  /** Adds servers to turn to. A token that was given for TLS is never sent without. */
  learn(urls: string[]): void {
    this.#servers.learn(urls.filter((url) => url.startsWith("https:") || this.#connection.server.includes("http:")));
  }

  async json<T>(call: Call): Promise<T> {
    return this.#parse(await this.open(call));
  }

  /** Resolves when the headers of a successful response have come. */
  open(call: Call): Promise<http.IncomingMessage> {
    const contentType = call.method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const body = call.body === undefined ? undefined : JSON.stringify(call.body);
    // Node works out the length for most methods, but sends a DELETE's body unframed.
    const headers = body ? { "content-type": contentType, "content-length": Buffer.byteLength(body) } : {};
    return this.#onAny(call, async (url) => {
      const send = (): Promise<http.IncomingMessage> =>
        new Promise((resolve, reject) => {
          const request = this.#request(url, call, headers).on("response", resolve).on("error", reject).end(body);
          const giveUp = (cause: Error): void => void request.destroy(cause);
          request.once("close", this.#servers.guard({ url, isRead: call.method === "GET", giveUp }));
        });
      const response = await patiently(send, call.signal).catch((error) => {
        throw call.signal?.aborted ? error : this.#unreachable(error, url);
      });
      if (Number(response.statusCode) >= 300) throw await this.#refusal(response);
      this.#servers[response.headers[STALE_HEADER] ? "failed" : "answered"](url);
      return response;
    });
  }

  upgrade(path: string, timeoutMs?: number): Promise<Duplex> {
    return this.#onAny({ method: "GET" }, (url) => {
      const giveUp = new AbortController();
      const timer = timeoutMs && setTimeout(() => giveUp.abort(), timeoutMs);
      const headers = { connection: "Upgrade", upgrade: STREAM_PROTOCOL };
      return new Promise<Duplex>((resolve, reject) => {
        this.#request(url, { method: "GET", path, signal: giveUp.signal }, headers)
          .on("upgrade", (_, socket, head) => {
            socket.unshift(head);
            resolve(socket);
          })
          .on("response", (response) => this.#refusal(response).then(reject, reject))
          .on("error", (error) => reject(this.#unreachable(giveUp.signal.aborted ? "no answer in time" : error, url)))
          .end();
      }).finally(() => clearTimeout(timer));
    });
  }

  close(): void {
    for (const agent of [this.#plain, this.#secure]) agent.destroy();
  }

  /** A write goes to another server only if it is certain to have had no effect. */
  async #onAny<T>(
    { method, signal }: Pick<Call, "method" | "signal">,
    attempt: (url: string) => Promise<T>,
  ): Promise<T> {
    for (let attempts = 1; ; attempts++) {
      const url = await this.#servers.choose();
      try {
        return await attempt(url);
      } catch (error) {
        if (signal?.aborted || (error instanceof ApiError && error.reason !== "ServiceUnavailable")) throw error;
        this.#servers.failed(url);
        if (attempts >= this.#servers.count || !(method === "GET" || isUntried(error))) throw error;
      }
    }
  }

  async #isReady(url: string, needless?: AbortSignal): Promise<boolean> {
    const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
    const request = this.#request(url, { method: "GET", path: "/readyz", signal }, {});
    const abandon = (): void => void request.destroy();
    needless?.addEventListener("abort", abandon);
    const [response] = await once(request.end(), "response").catch((error) => {
      throw this.#unreachable(signal.aborted ? "no answer in time" : error, url);
    });
    needless?.removeEventListener("abort", abandon);
    request.on("error", () => {});
    return response.resume().statusCode === 200;
  }

  #request(server: string, call: Call, headers: http.OutgoingHttpHeaders): http.ClientRequest {
    const { method, path, query = {}, signal } = call;
    const url = new URL(server + path);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined && value !== false) url.searchParams.set(name, String(value));
    }
    const authorization = `Bearer ${this.#connection.token}`;
    const [protocol, agent] = url.protocol === "https:" ? [https, this.#secure] : [http, this.#plain];
    return protocol.request(url, { method, signal, agent, headers: { authorization, ...headers } });
  }

  #unreachable(cause: unknown, url: string = this.#connection.server): Error {
    return new Error(`cannot reach ${url}: ${messageOf(cause)}`, { cause });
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
    if (status?.kind !== "Status") return this.#stranger(response);
    // Nor does the word of a server that may be out of date.
    const error = response.headers[STALE_HEADER]
      ? new ApiError(
          "ServiceUnavailable",
          `the server cannot keep up with its database; by what it knows, ${status.message}`,
        )
      : errorFrom(status);
    if (response.headers[UNTRIED_HEADER]) untried.add(error);
    return error;
  }
}
