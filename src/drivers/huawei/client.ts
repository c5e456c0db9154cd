// Every call to the cloud goes through here: signing, waiting out throttling, retrying, and keeping keys out of errors.
import pLimit, { type LimitFunction } from "p-limit";
import type { Credentials } from "../../resources/cluster-link.ts";
import type { ClusterSpec } from "../../resources/kinds/cluster.ts";
import { doubledMs } from "../../runtime/backoff.ts";
import { sleep } from "../../runtime/clock.ts";
import type { Environment } from "../../runtime/environment.ts";
import { shortened } from "../../runtime/text.ts";
import { CloudError, complaintIn, type Meaning, meaningOf } from "./errors.ts";
import { percentEncoded, type Query, queryString, signedHeaders } from "./signer.ts";

const TIMEOUT_MS = 30_000;
const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 5 * 60_000;
const MOST_UNKNOWNS = 3;
const LONGEST_MESSAGE = 300;
/** A signature, or user data or a part of it. */
const ENCODED = /[A-Za-z0-9+/]{40,}=*|(?<=user_data\W{1,5})[A-Za-z0-9+/]{8,}=*/g;

export type Service = "vpc" | "nat" | "elb" | "ecs" | "evs" | "ims";

export interface Call {
  service: Service;
  /** Such as `DELETE /v1/{p}/vpcs/{id}`, where `{p}` is the project. */
  route: string;
  /** One for each `{id}`. */
  ids?: string[];
  query?: Query;
  body?: object;
  /** Makes a creation safe to repeat, where the cloud honours it. */
  token?: string;
}

export interface Account {
  huawei: ClusterSpec["huawei"];
  credentials: Credentials;
}

interface ClientOptions {
  environment: Environment;
  /** Asked for each attempt, so that new keys take effect at once. */
  account(): Account;
  onThrottled(cause?: string): void;
  fetch: typeof fetch;
}

export function urlOf({ region, projectId, endpoint }: Account["huawei"], call: Call): URL {
  const base = (endpoint ?? `https://{service}.${region}.myhuaweicloud.com`).replaceAll("{service}", call.service);
  const ids = [...(call.ids ?? [])];
  const path = call.route
    .slice(call.route.indexOf("/"))
    .replace("{p}", projectId)
    .replaceAll("{id}", () => percentEncoded(ids.shift() ?? ""));
  const url = new URL(base.replace(/\/+$/, "") + path);
  url.search = queryString(call.query ?? {});
  return url;
}

function parsed(text: string): object | undefined {
  try {
    return JSON.parse(text || "{}") ?? undefined;
  } catch {
    return undefined;
  }
}

export class Client {
  readonly #options: ClientOptions;
  /** The cloud throttles each route by itself. With one call at a time on each, only that one is ever turned away. */
  readonly #lanes = new Map<string, LimitFunction>();
  readonly #throttled = new Set<Call>();
  readonly #requestIds = new WeakMap<object, string | null>();
  #closed = false;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  /** Waits for as long as it is throttled. A call whose outcome is unknown is repeated only if that is safe. */
  call<T extends object>(call: Call): Promise<T> {
    const key = `${call.service} ${call.route}`;
    const lane = this.#lanes.get(key) ?? pLimit(1);
    this.#lanes.set(key, lane);
    return lane(() => this.#persist(call)).finally(() => {
      if (this.#throttled.delete(call) && this.#throttled.size === 0) this.#options.onThrottled();
    }) as Promise<T>;
  }

  /** An error in the cloud's own words, about the request that had this reply. */
  failure(
    meaning: Meaning,
    what: string,
    { code, message }: ReturnType<typeof complaintIn>,
    reply: object,
  ): CloudError {
    const said = [code, message].filter(Boolean).join(" ") || "no cause is given";
    const requestId = this.#requestIds.get(reply);
    const request = requestId ? ` (request id ${this.#cleaned(requestId)})` : "";
    return new CloudError(meaning, `${what}: ${this.#cleaned(said)}${request}`);
  }

  close(): void {
    this.#closed = true;
  }

  /** The gateway repeats the key and the signature when it refuses them, and a service may quote the body. */
  #cleaned(text: string): string {
    const keys = Object.values(this.#options.account().credentials).filter(Boolean);
    const bare = keys.reduce((rest, key) => rest.replaceAll(key, "[redacted]"), text);
    return shortened(bare.replace(ENCODED, "[redacted]").replace(/\p{C}+/gu, " "), LONGEST_MESSAGE);
  }

  async #persist(call: Call): Promise<object> {
    const { clock, random } = this.#options.environment;
    const isRepeatable = call.route.startsWith("GET") || call.token !== undefined;
    for (let failures = 0, unknowns = 0; ; failures++) {
      if (this.#closed) throw new Error("the driver is closed");
      try {
        return await this.#attempt(call);
      } catch (error) {
        if (!(error instanceof CloudError)) throw error;
        error.mayHaveActed ||= unknowns > 0;
        if (error.meaning === "throttled") {
          this.#throttled.add(call);
          this.#options.onThrottled(error.message);
        } else if (error.meaning !== "unknown" || !isRepeatable || ++unknowns === MOST_UNKNOWNS) throw error;
      }
      await sleep(clock, doubledMs(FIRST_RETRY_MS, failures, LONGEST_RETRY_MS) * (1 - random.fraction() / 4));
    }
  }

  async #attempt(call: Call): Promise<object> {
    const { environment, account, fetch } = this.#options;
    const { huawei, credentials } = account();
    const [method = ""] = call.route.split(" ");
    const url = urlOf(huawei, call);
    const body = call.body ? JSON.stringify(call.body) : "";
    const plain: Record<string, string> = { "content-type": "application/json", "x-project-id": huawei.projectId };
    if (call.token) plain["x-client-token"] = call.token;
    const headers = signedHeaders({ method, url, headers: plain, body }, credentials, environment.clock.now());
    const what = `${call.service} ${call.route.replace("/{p}", "")}`;
    let response: Response;
    let reply: object | undefined;
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      response = await fetch(url, { method, headers, body: body || undefined, redirect: "manual", signal });
      reply = parsed(await response.text());
    } catch (error) {
      const { name, cause } = error as Error & { cause?: { code?: string } };
      throw new CloudError("unknown", `${what}: no reply from ${url.host} (${cause?.code ?? name})`);
    }
    const { status, ok } = response;
    const complaint = complaintIn(reply);
    const meaning = meaningOf(complaint.code, status);
    this.#requestIds.set(reply ?? response, response.headers.get("x-request-id"));
    // A job that has failed is read with success, and has an error's fields.
    if (ok && reply && (meaning !== "throttled" || "job_id" in reply)) return reply;
    complaint.message ??= reply ? `HTTP ${status}` : `HTTP ${status}, and the reply is not JSON`;
    throw this.failure(meaning, what, complaint, reply ?? response);
  }
}
