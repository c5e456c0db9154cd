// The calls that concern drift, suspensions and alerts.
import { DRIFT_PATH, type DriftReport } from "../resources/drift.ts";
import type { Kind } from "../resources/kind.ts";
import type { Named } from "../resources/object.ts";
import { Alert } from "../resources/registry.ts";
import { objectPath } from "./client.ts";
import type { Connection } from "./connection.ts";
import { Transport } from "./transport.ts";

export class DriftClient {
  readonly #transport: Transport;

  constructor(connection: Connection) {
    this.#transport = new Transport(connection);
  }

  report(): Promise<DriftReport> {
    return this.#transport.json({ method: "GET", path: DRIFT_PATH });
  }

  dismiss(kind: Kind, named: Named): Promise<object> {
    return this.#transport.json({ method: "DELETE", path: `${objectPath(kind, named)}/drift` });
  }

  suspend(kind: Kind, named: Named, body: { duration?: string; reason?: string }): Promise<{ until: string }> {
    return this.#transport.json({ method: "POST", path: `${objectPath(kind, named)}/suspend`, body });
  }

  resume(kind: Kind, named: Named): Promise<{ resumed: boolean }> {
    return this.#transport.json({ method: "POST", path: `${objectPath(kind, named)}/resume` });
  }

  /** Rejects with the cause if the receiver does not take the sample. */
  testAlert(name: string): Promise<object> {
    return this.#transport.json({ method: "POST", path: `${objectPath(Alert, { name })}/test` });
  }
}
