import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../runtime/log.ts";
import type { Batch, Contents } from "./database.ts";
import { SqliteFile } from "./sqlite-file.ts";

export type Request =
  | { call: "load"; rowsAtOnce: number }
  | { call: "scrub" }
  | { call: "hold"; batch: Batch }
  | { call: "append"; batch: Batch; epoch: number }
  | { call: "close" };
export interface Reply {
  /** Some rows of a load, whose answer is still to come. */
  bodies?: string[];
  contents?: Contents;
  error?: string;
}

/** The first parts of a batch that comes in several. */
const held: Batch[] = [];
let file: SqliteFile | undefined;

function joined(parts: Batch[], last: Batch): Batch {
  if (parts.length === 0) return last;
  const all = [...parts, last];
  return { ...last, ids: all.flatMap(({ ids }) => ids), bodies: all.flatMap(({ bodies }) => bodies) };
}

function answer(request: Request): Reply {
  if (request.call === "close") {
    file?.close();
    return {};
  }
  if (request.call === "hold") {
    held.push(request.batch);
    return {};
  }
  const parts = request.call === "append" ? held.splice(0) : [];
  file ??= new SqliteFile(workerData);
  if (request.call === "load") {
    const handOver = (bodies: string[]): void => {
      if (bodies.length >= request.rowsAtOnce) parentPort?.postMessage({ bodies: bodies.splice(0) } satisfies Reply);
    };
    return { contents: file.load(handOver) };
  }
  if (request.call === "scrub") file.scrub();
  else file.append(joined(parts, request.batch), request.epoch);
  return {};
}

parentPort?.on("message", (request: Request) => {
  try {
    parentPort?.postMessage(answer(request));
  } catch (error) {
    parentPort?.postMessage({ error: messageOf(error) } satisfies Reply);
  }
});
