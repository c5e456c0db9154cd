// Where an image's bytes come from: a URL, or a file that really lies in the images folder.
import type { BigIntStats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { messageOf } from "../../runtime/log.ts";
import { unlessMissing } from "./files.ts";

export interface ImageBytes {
  chunks: AsyncIterable<Uint8Array>;
  totalBytes?: number;
}

export interface LocalFile {
  path: string;
  bytes: number;
  /** Differs once the file has been written to or replaced. */
  stamp: string;
}

/** A URL's query often holds a signature, so messages leave it out. */
export function shownLocation(location: string): string {
  return location.replace(/^(https?:[^?#]*).*/is, "$1");
}

function stampOf({ ino, size, mtimeNs, ctimeNs }: BigIntStats): string {
  return [ino, size, mtimeNs, ctimeNs].join("-");
}

export async function findLocal(imagesFolder: string | undefined, name: string): Promise<LocalFile> {
  if (imagesFolder === undefined) throw new Error(`${name} is a local file, and drover was started without --images`);
  const folder = await unlessMissing(fs.realpath(imagesFolder));
  if (!folder) throw new Error(`the --images folder ${imagesFolder} does not exist`);
  const file = await unlessMissing(fs.realpath(path.join(folder, name)));
  if (!file) throw new Error(`${name} was not found in the --images folder`);
  if (path.relative(folder, file).split(path.sep)[0] === "..") {
    throw new Error(`${name} leads out of the --images folder`);
  }
  const stats = await fs.stat(file, { bigint: true });
  if (!stats.isFile()) throw new Error(`${name} is not a regular file`);
  return { path: file, bytes: Number(stats.size), stamp: stampOf(stats) };
}

export function readLocal(file: LocalFile, signal: AbortSignal): ImageBytes {
  async function* chunks(): AsyncIterable<Uint8Array> {
    const handle = await fs.open(file.path, "r");
    try {
      for await (const chunk of handle.createReadStream({ highWaterMark: 2 ** 20, autoClose: false })) {
        signal.throwIfAborted();
        yield chunk;
      }
      // This also catches a link that was put in the file's place after it had been found.
      if (stampOf(await handle.stat({ bigint: true })) !== file.stamp) {
        throw new Error(`${path.basename(file.path)} changed while it was being copied`);
      }
    } finally {
      await handle.close();
    }
  }
  return { chunks: chunks(), totalBytes: file.bytes };
}

export async function download(url: string, signal: AbortSignal): Promise<ImageBytes> {
  const fail = (error: unknown): never => {
    throw new Error(`cannot download ${shownLocation(url)}: ${messageOf((error as Error).cause ?? error)}`);
  };
  const response = await fetch(url, { signal, headers: { "accept-encoding": "identity" } }).catch(fail);
  if (!response.ok) {
    await response.body?.cancel();
    fail(`HTTP ${response.status}`);
  }
  async function* chunks(): AsyncIterable<Uint8Array> {
    try {
      yield* response.body ?? [];
    } catch (error) {
      fail(error);
    }
  }
  return { chunks: chunks(), totalBytes: Number(response.headers.get("content-length")) || undefined };
}
