import type { WriteOptions } from "../resources/api.ts";
import { type PurgeRequest, type RestoreRequest, TRASH_PATH, type TrashSummary } from "../resources/trash.ts";
import type { Connection } from "./connection.ts";
import { Transport } from "./transport.ts";

type Entries = Promise<{ items: TrashSummary[] }>;

export class TrashClient {
  readonly #transport: Transport;

  constructor(connection: Connection) {
    this.#transport = new Transport(connection);
  }

  list(): Entries {
    return this.#transport.json({ method: "GET", path: TRASH_PATH });
  }

  restore(body: RestoreRequest): Entries {
    return this.#transport.json({ method: "POST", path: `${TRASH_PATH}/restore`, body });
  }

  purge(body: PurgeRequest, query: WriteOptions = {}): Entries {
    return this.#transport.json({ method: "POST", path: `${TRASH_PATH}/purge`, body, query });
  }
}
