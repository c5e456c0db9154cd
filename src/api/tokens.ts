// Who holds a token. Only hashes are stored; the token in the data folder is the admin's, and works with any store.

import type { FastifyReply } from "fastify";
import { ApiError } from "../resources/api.ts";
import { parseDuration } from "../resources/field.ts";
import { defineTable, type Row } from "../resources/records.ts";
import { ADMIN_TOKEN, type Caller, type TokenRequest, type TokenSummary } from "../resources/token.ts";
import { type Clock, timestamp } from "../runtime/clock.ts";
import type { Store } from "../store/store.ts";
import { defineIndex } from "../store/view.ts";
import { Sessions } from "./sessions.ts";
import { TokenRequests } from "./token-requests.ts";
import { hashOf, newSecret } from "./token-secrets.ts";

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

/** Where the token of the data folder is kept. */
export interface AdminTokenKeeper {
  save(token: string): Promise<void>;
  /** The API sets it, to hear of a token that another server has saved. */
  onChange?: (token: string) => void;
}

const ADMIN: Caller = { role: "admin" };

function endOf(token: StoredToken | undefined, given: string): number {
  if (!token) return 0;
  const end = token.hash === given ? token.expiresAt : token.overlapUntil;
  return end === undefined ? Number.POSITIVE_INFINITY : Date.parse(end);
}

export class Tokens {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #keeper: AdminTokenKeeper | undefined;
  #adminHash: string;
  #isRotatingAdmin = false;
  readonly #requests: TokenRequests;

  constructor(store: Store, clock: Clock, adminToken: string, keeper?: AdminTokenKeeper) {
    this.#keeper = keeper;
    if (keeper) keeper.onChange = (token): void => this.#takeAdminToken(token);
    this.#store = store;
    this.#clock = clock;
    this.#adminHash = hashOf(adminToken);
    this.#requests = new TokenRequests(clock, (given) => this.#endOf(given));
    // By way of the store, so that a token that ends on one server ends on all that share it.
    for (const table of [StoredTokens, Sessions]) {
      store.durable.watch(table, (changes) => {
        if (changes.some(({ before }) => before)) this.#requests.reviewAll();
      });
    }
  }

  /** The caller, or why there is none. */
  identify(token: string, reply: FastifyReply): Caller | string {
    const given = hashOf(token);
    if (given === this.#adminHash) {
      // Only a GET can stay open, and this token's writes are the hot path.
      if (reply.request.method === "GET") this.#requests.add(given, reply);
      return ADMIN;
    }
    const stored = this.#holderOf(given);
    if (!stored)
      return this.#identifySession(given, reply) ?? "a valid token is needed, as Authorization: Bearer TOKEN";
    if (endOf(stored, given) <= this.#clock.now())
      return stored.hash === given
        ? `token ${stored.name} expired at ${stored.expiresAt}`
        : `token ${stored.name} has been rotated, and this secret ended at ${stored.overlapUntil}`;
    this.#requests.add(given, reply);
    return stored;
  }

  /** Lets a request that ends its own session be answered. */
  spare(hash: string, asking: FastifyReply): void {
    this.#requests.release(hash, asking);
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
  async rotate(name: string, overlapMs: number, asking: FastifyReply): Promise<string> {
    if (name === ADMIN_TOKEN) return this.#rotateAdmin(overlapMs, asking);
    const stored = this.#find(name, asking);
    const until = Math.min(this.#clock.now() + overlapMs, endOf(stored, stored.hash));
    return this.#issue({ ...stored, previousHash: stored.hash, overlapUntil: new Date(until).toISOString() });
  }

  /** Also ends what the token has open, such as a host's link or a watch, but for the connection that asks. */
  async revoke(name: string, asking: FastifyReply): Promise<void> {
    const stored = this.#find(name, asking);
    await this.#store.writeDurably((draft) => draft.delete(stored));
  }

  /** The old secret becomes a stored token that expires. It is stored first, so that a crash locks nobody out. */
  async #rotateAdmin(overlapMs: number, asking: FastifyReply): Promise<string> {
    if (!this.#keeper || this.#isRotatingAdmin)
      throw new ApiError("Conflict", `${ADMIN_TOKEN} cannot be rotated just now`);
    const [name, hash, secret] = [ADMIN_TOKEN, this.#adminHash, newSecret()];
    const [createdAt, expiresAt] = [timestamp(this.#clock), new Date(this.#clock.now() + overlapMs).toISOString()];
    this.#isRotatingAdmin = true;
    this.#requests.release(hash, asking);
    try {
      await this.#store.writeDurably((draft) =>
        draft.put<StoredToken>({ kind: "Token", metadata: { name }, name, role: "admin", createdAt, expiresAt, hash }),
      );
      await this.#keeper.save(secret);
    } finally {
      this.#isRotatingAdmin = false;
    }
    this.#takeAdminToken(secret);
    return secret;
  }

  #takeAdminToken(token: string): void {
    this.#adminHash = hashOf(token);
    this.#requests.reviewAll();
  }

  #identifySession(given: string, reply: FastifyReply): Caller | undefined {
    const session = this.#store.glance.get(Sessions, given);
    if (!session || this.#endOf(given) <= this.#clock.now()) return undefined;
    this.#requests.add(given, reply);
    return {
      ...(session.parent === this.#adminHash ? ADMIN : (this.#holderOf(session.parent) as Caller)),
      isSession: true,
    };
  }

  #endOf(given: string): number {
    if (given === this.#adminHash) return Number.POSITIVE_INFINITY;
    const session = this.#store.glance.get(Sessions, given);
    return session ? Math.min(session.endsAt, this.#endOf(session.parent)) : endOf(this.#holderOf(given), given);
  }

  #holderOf(given: string): StoredToken | undefined {
    return this.#store.glance.find(byHash, given)[0];
  }

  #find(name: string, asking: FastifyReply): StoredToken {
    const stored = this.#store.head.get(StoredTokens, name);
    if (!stored) throw new ApiError("NotFound", `there is no token named ${name}`);
    for (const each of hashesOf(stored)) this.#requests.release(each, asking);
    return stored;
  }

  async #issue(token: Omit<StoredToken, "hash">): Promise<string> {
    const secret = newSecret();
    const lifeMs = parseDuration(token.expiresIn ?? "");
    const expiresAt = lifeMs === undefined ? undefined : new Date(this.#clock.now() + lifeMs).toISOString();
    await this.#store.writeDurably((draft) => draft.put<StoredToken>({ ...token, expiresAt, hash: hashOf(secret) }));
    return secret;
  }
}
