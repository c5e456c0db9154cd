import { on } from "node:events";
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

  constructor(file: string) {
    this.#worker = new Worker(packageFile("dist/sqlite.worker.js"), {
      workerData: file,
      // Its garbage dies young, so a nursery of the default size would be memory for nothing.
      resourceLimits: { maxYoungGenerationSizeMb: 6 },
    });
  }

  async load(take?: (bodies: string[]) => void): Promise<Contents> {
    const request: Request = { call: "load", rowsAtOnce: take ? ROWS_AT_ONCE : Number.POSITIVE_INFINITY };
    return (await this.#call(request, take)).contents as Contents;
  }

  async append(batch: Batch, epoch: number): Promise<void> {
    let sent = 0;
    const next = (): Batch => {
      const [start, end] = [sent, sent + ROWS_AT_ONCE];
      sent = end;
      return { revision: batch.revision, ids: batch.ids.slice(start, end), bodies: batch.bodies.slice(start, end) };
    };
    while (batch.ids.length - sent > ROWS_AT_ONCE) await this.#call({ call: "hold", batch: next() });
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
    return this.#inTurn(async () => {
      this.#worker.postMessage(request);
      let failure: unknown;
      for await (const [reply] of on(this.#worker, "message") as AsyncIterable<[Reply]>) {
        if (reply.error !== undefined) throw new Error(reply.error);
        if (!reply.bodies && failure) break;
        if (!reply.bodies) return reply;
        try {
          if (!failure) take?.(reply.bodies);
        } catch (error) {
          // What is left of this answer must not pass for the next.
          failure = error;
        }
      }
      throw failure;
    });
  }
}
