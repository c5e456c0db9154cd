import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { packageFile } from "../runtime/package-file.ts";
import type { Batch, Contents, Database } from "./database.ts";
import type { Reply, Request } from "./sqlite.worker.ts";

/** SQLite in a worker thread, so that waiting for the disk never holds up the event loop. One call at a time. */
export class SqliteDatabase implements Database {
  readonly #worker: Worker;

  constructor(file: string) {
    this.#worker = new Worker(packageFile("dist/sqlite.worker.js"), { workerData: file });
  }

  async load(): Promise<Contents> {
    return (await this.#call({ call: "load" })).contents as Contents;
  }

  async append(batch: Batch, epoch: number): Promise<void> {
    await this.#call({ call: "append", batch, epoch });
  }

  async scrub(): Promise<void> {
    await this.#call({ call: "scrub" });
  }

  async close(): Promise<void> {
    if (this.#worker.threadId === -1) return;
    await this.#call({ call: "close" });
    await this.#worker.terminate();
  }

  async #call(request: Request): Promise<Reply> {
    this.#worker.postMessage(request);
    const [reply]: Reply[] = await once(this.#worker, "message");
    if (!reply || reply.error !== undefined) throw new Error(reply?.error);
    return reply;
  }
}
