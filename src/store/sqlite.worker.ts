import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../runtime/log.ts";
import type { Batch, Contents } from "./database.ts";
import { SqliteFile } from "./sqlite-file.ts";

export type Request =
  { call: "load" } | { call: "scrub" } | { call: "append"; batch: Batch; epoch: number } | { call: "close" };
export interface Reply {
  contents?: Contents;
  error?: string;
}

let file: SqliteFile | undefined;

function answer(request: Request): Reply {
  if (request.call === "close") {
    file?.close();
    return {};
  }
  file ??= new SqliteFile(workerData);
  if (request.call === "load") return { contents: file.load() };
  if (request.call === "scrub") file.scrub();
  else file.append(request.batch, request.epoch);
  return {};
}

parentPort?.on("message", (request: Request) => {
  try {
    parentPort?.postMessage(answer(request));
  } catch (error) {
    parentPort?.postMessage({ error: messageOf(error) } satisfies Reply);
  }
});
