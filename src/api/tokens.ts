// Who holds a token. Only hashes are stored; the token in the data folder is the admin's, and works with any store.
import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import type { Duplex } from "node:stream";
import { ApiError } from "../resources/api.ts";
import { defineTable, type Row } from "../resources/records.ts";
import { splitToken, type TokenRequest, type TokenSummary } from "../resources/token.ts";
import { type Clock, timestamp } from "../runtime/clock.ts";
import type { Store } from "../store/store.ts";
import { defineIndex } from "../store/view.ts";

interface StoredToken extends Row, TokenSummary {
  kind: "Token";
  /** A token is 256 random bits, so a slow hash would add nothing. */
  hash: string;
}
const StoredTokens = defineTable<StoredToken>("Token");
const byHash = defineIndex(StoredTokens, (token) => [token.hash]);

export type Caller = Pick<TokenRequest, "role" | "host"> & { name?: string };

function hashOf(token: string): string {
  return hash("sha256", splitToken(token).secret);
}

export class Tokens {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #adminHash: Buffer;
  /** The connections that each token has been used on, by its name. */
  readonly #connections = new Map<string, Set<Duplex>>();

  constructor(store: Store, clock: Clock, adminToken: string) {
    this.#store = store;
    this.#clock = clock;
    this.#adminHash = Buffer.from(hashOf(adminToken));
  }

  identify(token: string, connection: Duplex): Caller | undefined {
    const given = hashOf(token);
    if (timingSafeEqual(Buffer.from(given), this.#adminHash)) return { role: "admin" };
    const [stored] = this.#store.head.find(byHash, given);
    if (!stored) return undefined;
    const connections = this.#connections.get(stored.name) ?? new Set();
    if (!connections.has(connection)) connection.once("close", () => connections.delete(connection));
    this.#connections.set(stored.name, connections.add(connection));
    return stored;
  }

  list(): TokenSummary[] {
    return Array.from(this.#store.durable.all(StoredTokens), ({ name, role, host, createdAt }) => ({
      name,
      role,
      host,
      createdAt,
    }));
  }

  /** Resolves to the secret, which cannot be had again. */
  async create(request: TokenRequest): Promise<string> {
    const { name } = request;
    if (this.#store.head.get(StoredTokens, name))
      throw new ApiError("AlreadyExists", `there is a token named ${name}; revoke it, or choose another name`);
    const secret = `drv_${randomBytes(32).toString("base64url")}`;
    const createdAt = timestamp(this.#clock);
    await this.#store.writeDurably((draft) =>
      draft.put<StoredToken>({ kind: "Token", metadata: { name }, ...request, createdAt, hash: hashOf(secret) }),
    );
    return secret;
  }

  /** Also ends what the token has open, such as a host's link or a watch, but for the connection that asks. */
  async revoke(name: string, asking: Duplex): Promise<void> {
    const stored = this.#store.head.get(StoredTokens, name);
    if (!stored) throw new ApiError("NotFound", `there is no token named ${name}`);
    this.#store.write((draft) => draft.delete(stored));
    for (const connection of this.#connections.get(name) ?? []) if (connection !== asking) connection.destroy();
    this.#connections.delete(name);
    await this.#store.flushed();
  }
}
