import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import { packageFile } from "../runtime/package-file.ts";
import type { Batch, Contents, Database } from "./database.ts";
import type { Reply, Request } from "./sqlite.worker.ts";

/** Handing rows to the thread copies them, which holds up the event loop. */
const ROWS_AT_ONCE = 5000;

/** SQLite in a worker thread, so that waiting for the disk never holds up the event loop. */
export class SqliteDatabase implements Database {
  readonly #worker: Worker;
  /** The thread answers in order, with nothing that tells one answer from another. */
  readonly #inTurn = pLimit(1);
  #awaited: { hear(reply: Reply): void; reject(error: unknown): void } | undefined;

  constructor(file: string) {
    this.#worker = new Worker(packageFile("dist/sqlite.worker.js"), {
      workerData: file,
      // Its garbage dies young, so a nursery of the default size would be memory for nothing.
      resourceLimits: { maxYoungGenerationSizeMb: 6 },
    });
    this.#worker.on("message", (reply: Reply) => this.#awaited?.hear(reply));
    this.#worker.on("error", (error) => {
      if (!this.#awaited) throw error;
      this.#awaited.reject(error);
    });
  }

  async load(take?: (bodies: string[]) => void): Promise<Contents> {
    const request: Request = { call: "load", rowsAtOnce: take ? ROWS_AT_ONCE : Number.POSITIVE_INFINITY };
    return (await this.#call(request, take)).contents as Contents;
  }

  async append(batch: Batch, epoch: number): Promise<void> {
    const { ids, bodies, revision } = batch;
    const next = (): Batch => ({ revision, ids: ids.splice(0, ROWS_AT_ONCE), bodies: bodies.splice(0, ROWS_AT_ONCE) });
    while (ids.length > ROWS_AT_ONCE) await this.#call({ call: "hold", batch: next() });
    await this.#call({ call: "append", batch: next(), epoch });
  }

  async scrub(): Promise<void> {
    await this.#call({ call: "scrub" });
  }

  async close(): Promise<void> {
    if (this.#worker.threadId === -1) return;
    await this.#call({ call: "close" });
    await this.#worker.terminate();
  }

  #call(request: Request, take?: (bodies: string[]) => void): Promise<Reply> {
    return this.#inTurn(() => {
      this.#worker.postMessage(request);
      // Text that is still held while the disk works would outlive the nursery.
      if ("batch" in request) request.batch.bodies.length = 0;
      return this.#reply(take);
    });
  }

  #reply(take?: (bodies: string[]) => void): Promise<Reply> {
    return new Promise((resolve, reject) => {
      // What is left of this answer must not pass for the next, so a failure waits for its end.
      let failure: unknown;
      const hear = (reply: Reply): void => {
        if (!reply.bodies) this.#awaited = undefined;
        if (reply.bodies) {
          try {
            if (!failure) take?.(reply.bodies);
          } catch (error) {
            failure = error;
          }
        } else if (reply.error !== undefined) reject(new Error(reply.error));
        else if (failure) reject(failure);
        else resolve(reply);
      };
      this.#awaited = { hear, reject };
    });
  }
}
