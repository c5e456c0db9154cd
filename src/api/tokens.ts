// Who holds a token. Only hashes are stored; the token in the data folder is the admin's, and works with any store.
import { hash, randomBytes } from "node:crypto";
import type { Duplex } from "node:stream";
import { ApiError } from "../resources/api.ts";
import { parseDuration } from "../resources/field.ts";
import { defineTable, type Row } from "../resources/records.ts";
import { type Caller, splitToken, type TokenRequest, type TokenSummary } from "../resources/token.ts";
import { type Clock, timestamp } from "../runtime/clock.ts";
import type { Store } from "../store/store.ts";
import { defineIndex } from "../store/view.ts";
import { TokenConnections } from "./token-connections.ts";

interface StoredToken extends Row, TokenSummary {
  kind: "Token";
  /** A token is 256 random bits, so a slow hash would add nothing. */
  hash: string;
  /** Of the secret that works until `overlapUntil`. */
  previousHash?: string;
}
const StoredTokens = defineTable<StoredToken>("Token");

function hashesOf({ hash, previousHash }: StoredToken): string[] {
  return previousHash ? [hash, previousHash] : [hash];
}
const byHash = defineIndex(StoredTokens, hashesOf);

const ADMIN: Caller = { role: "admin" };

/** Hashes can be compared in the ordinary way: how long that takes tells nothing of the secret. */
function hashOf(token: string): string {
  return hash("sha256", splitToken(token).secret);
}

function endOf(token: StoredToken | undefined, given: string): number {
  if (!token) return 0;
  const end = token.hash === given ? token.expiresAt : token.overlapUntil;
  return end === undefined ? Number.POSITIVE_INFINITY : Date.parse(end);
}

export class Tokens {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #adminHash: string;
  readonly #connections: TokenConnections;

  constructor(store: Store, clock: Clock, adminToken: string) {
    this.#store = store;
    this.#clock = clock;
    this.#adminHash = hashOf(adminToken);
    this.#connections = new TokenConnections(clock, (given) => endOf(this.#holderOf(given), given));
    // By way of the store, so that a token that ends on one server ends on all that share it.
    store.durable.watch(StoredTokens, (changes) => {
      if (changes.some(({ before }) => before)) this.#connections.reviewAll();
    });
  }

  /** The caller, or why there is none. */
  identify(token: string, connection: Duplex): Caller | string {
    const given = hashOf(token);
    if (given === this.#adminHash) return ADMIN;
    const stored = this.#holderOf(given);
    if (!stored) return "a valid token is needed, as Authorization: Bearer TOKEN";
    if (endOf(stored, given) <= this.#clock.now())
      return stored.hash === given
        ? `token ${stored.name} expired at ${stored.expiresAt}`
        : `token ${stored.name} has been rotated, and this secret ended at ${stored.overlapUntil}`;
    this.#connections.add(given, connection);
    return stored;
  }

  list(): TokenSummary[] {
    return Array.from(this.#store.durable.all(StoredTokens), ({ kind, metadata, hash, previousHash, ...rest }) => rest);
  }

  /** Resolves to the secret, which cannot be had again. */
  async create(request: TokenRequest): Promise<string> {
    const { name } = request;
    if (this.#store.head.get(StoredTokens, name))
      throw new ApiError("AlreadyExists", `there is a token named ${name}; revoke it, or choose another name`);
    return this.#issue({ kind: "Token", metadata: { name }, ...request, createdAt: timestamp(this.#clock) });
  }

  /** Resolves to a new secret with a full lifetime. The old one works on for the overlap, but never longer than it would have. */
  async rotate(name: string, overlapMs: number, asking: Duplex): Promise<string> {
    const stored = this.#find(name, asking);
    const until = Math.min(this.#clock.now() + overlapMs, endOf(stored, stored.hash));
    return this.#issue({ ...stored, previousHash: stored.hash, overlapUntil: new Date(until).toISOString() });
  }

  /** Also ends what the token has open, such as a host's link or a watch, but for the connection that asks. */
  async revoke(name: string, asking: Duplex): Promise<void> {
    const stored = this.#find(name, asking);
    await this.#store.writeDurably((draft) => draft.delete(stored));
  }

  #holderOf(given: string): StoredToken | undefined {
    return this.#store.head.find(byHash, given)[0];
  }

  #find(name: string, asking: Duplex): StoredToken {
    const stored = this.#store.head.get(StoredTokens, name);
    if (!stored) throw new ApiError("NotFound", `there is no token named ${name}`);
    for (const each of hashesOf(stored)) this.#connections.spare(each, asking);
    return stored;
  }

  async #issue(token: Omit<StoredToken, "hash">): Promise<string> {
    const secret = `drv_${randomBytes(32).toString("base64url")}`;
    const lifeMs = parseDuration(token.expiresIn ?? "");
    const expiresAt = lifeMs === undefined ? undefined : new Date(this.#clock.now() + lifeMs).toISOString();
    await this.#store.writeDurably((draft) => draft.put<StoredToken>({ ...token, expiresAt, hash: hashOf(secret) }));
    return secret;
  }
}
