// The calls that concern hosts.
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
}
