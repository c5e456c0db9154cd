// The calls that concern hosts and tokens.
import { TOKENS_PATH, type TokenRequest, type TokenSummary } from "../resources/token.ts";
import { HOSTS_PATH, type HostSummary } from "../resources/wire.ts";
import { segment } from "./client.ts";
import type { Connection } from "./connection.ts";
import { Transport } from "./transport.ts";

export class HostsClient {
  readonly #transport: Transport;

  constructor(connection: Connection) {
    this.#transport = new Transport(connection);
  }

  hosts(): Promise<{ items: HostSummary[] }> {
    return this.#transport.json({ method: "GET", path: HOSTS_PATH });
  }

  fence(host: string): Promise<object> {
    return this.#transport.json({ method: "POST", path: `${HOSTS_PATH}/${segment(host)}/fence` });
  }

  tokens(): Promise<{ items: TokenSummary[] }> {
    return this.#transport.json({ method: "GET", path: TOKENS_PATH });
  }

  createToken(body: TokenRequest): Promise<{ token: string }> {
    return this.#transport.json({ method: "POST", path: TOKENS_PATH, body });
  }

  revokeToken(name: string): Promise<object> {
    return this.#transport.json({ method: "DELETE", path: `${TOKENS_PATH}/${segment(name)}` });
  }
}
