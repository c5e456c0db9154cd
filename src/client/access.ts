// The calls that concern tokens and the audit trail.

import { AUDIT_PATH, type AuditQuery, type AuditRecord } from "../resources/audit.ts";
import { type RotationRequest, TOKENS_PATH, type TokenRequest, type TokenSummary } from "../resources/token.ts";
import { segment } from "./client.ts";
import type { Connection } from "./connection.ts";
import { Transport } from "./transport.ts";

export class AccessClient {
  readonly #transport: Transport;

  constructor(connection: Connection) {
    this.#transport = new Transport(connection);
  }

  /** Oldest first. */
  audit(query: AuditQuery = {}): Promise<{ items: AuditRecord[] }> {
    return this.#transport.json({ method: "GET", path: AUDIT_PATH, query });
  }

  tokens(): Promise<{ items: TokenSummary[] }> {
    return this.#transport.json({ method: "GET", path: TOKENS_PATH });
  }

  createToken(body: TokenRequest): Promise<{ token: string }> {
    return this.#transport.json({ method: "POST", path: TOKENS_PATH, body });
  }

  rotateToken(name: string, body: RotationRequest): Promise<{ token: string }> {
    return this.#transport.json({ method: "POST", path: `${TOKENS_PATH}/${segment(name)}/rotate`, body });
  }

  revokeToken(name: string): Promise<object> {
    return this.#transport.json({ method: "DELETE", path: `${TOKENS_PATH}/${segment(name)}` });
  }
}
