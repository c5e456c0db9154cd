// Read-only copies of image files, named by their sha256, so that nothing can change under an overlay.
import { createHash, hash } from "node:crypto";
import { renameSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { IMAGE_FILES, isUrl } from "../../resources/kinds/image.ts";
import type { FetchProgress, ImageSpec } from "../../resources/vm.ts";
import { moveDurably, withFile, writeDurably } from "../../runtime/durable-file.ts";
import { type Layout, readJson, unlessMissing } from "./files.ts";
import { download, findLocal, type ImageBytes, readLocal, shownLocation } from "./image-source.ts";
import { type BaseDisk, inspectBase } from "./qcow2.ts";
import { SharedTasks } from "./shared-tasks.ts";

type Role = keyof typeof IMAGE_FILES;

/** The sha256 of each file of an image. */
export type ImageDigests = Partial<Record<Role, string>>;

export interface StoredImage {
  digests: ImageDigests;
  base?: BaseDisk & { path: string };
}

export interface FetchOptions {
  onProgress(progress: FetchProgress): void;
  signal: AbortSignal;
}

/** What a local file held when it was last copied. */
interface SourceNote {
  stamp: string;
  digest: string;
}

/** The way to a stored file from a vm's folder, or from its place in the trash. */
export function storedPath(digest: string): string {
  return `../../images/${digest}`;
}

function filesOf(image: ImageSpec): Array<{ role: Role; location: string; checksum?: string }> {
  return (Object.keys(IMAGE_FILES) as Role[]).flatMap((role) => {
    const location = image[role];
    return location === undefined ? [] : [{ role, location, checksum: image[IMAGE_FILES[role]] }];
  });
}

function checkDigest(location: string, digest: string, checksum?: string): void {
  if (checksum === undefined || checksum === digest) return;
  throw new Error(`${shownLocation(location)} fails its checksum: its sha256 is ${digest}, not ${checksum}`);
}

/** Writes the bytes to a new file, with holes where they are zero, and resolves to their sha256. */
export function save(
  file: string,
  { chunks, totalBytes }: ImageBytes,
  report: FetchOptions["onProgress"],
): Promise<string> {
  return withFile(file, "wx", async (handle) => {
    const hash = createHash("sha256");
    let bytes = 0;
    for await (const chunk of chunks) {
      hash.update(chunk);
      let written = Buffer.alloc(chunk.length).equals(chunk) ? chunk.length : 0;
      while (written < chunk.length) {
        written += (await handle.write(chunk, written, chunk.length - written, bytes + written)).bytesWritten;
      }
      bytes += chunk.length;
      report({ bytes, totalBytes });
    }
    await handle.truncate(bytes);
    await handle.chmod(0o400);
    await handle.sync();
    return hash.digest("hex");
  });
}

export class ImageStore {
  readonly #layout: Layout;
  readonly #imagesFolder: string | undefined;
  readonly #copies = new SharedTasks<string, FetchProgress>();
  readonly #uses = { begun: 0, ended: 0 };

  constructor(layout: Layout, imagesFolder: string | undefined) {
    this.#layout = layout;
    this.#imagesFolder = imagesFolder;
  }

  /** Brings an image's files into the store, where they stay at least until `use` has finished. */
  with<T>(image: ImageSpec, options: FetchOptions, use: (stored: StoredImage) => Promise<T>): Promise<T> {
    return this.holding(async () => {
      const stored: StoredImage = { digests: {} };
      for (const { role, location, checksum } of filesOf(image)) {
        const digest = await this.#fetch(location, checksum, options);
        const file = this.#layout.path("images", digest);
        if ((await fs.stat(file)).size === 0) throw new Error(`${shownLocation(location)} is empty`);
        stored.digests[role] = digest;
        if (role !== "disk") continue;
        stored.base = { ...(await inspectBase(file, shownLocation(location))), path: storedPath(digest) };
      }
      return use(stored);
    });
  }

  /** No file is dropped while `use` runs. */
  async holding<T>(use: () => Promise<T>): Promise<T> {
    this.#uses.begun++;
    try {
      return await use();
    } finally {
      this.#uses.ended++;
    }
  }

  /** Drops every file that is neither part of `keep` nor among the digests that `findUsed` reports. */
  async sweep(keep: ImageSpec[], findUsed: () => Promise<string[]>): Promise<void> {
    const endedBefore = this.#uses.ended;
    const wanted = new Set<string | undefined>(await findUsed());
    for (const { location, checksum } of keep.flatMap(filesOf)) {
      wanted.add(checksum ?? (await readJson<SourceNote>(this.#notePath(location)))?.digest);
    }
    const unwanted = (await this.#layout.list("images")).filter((digest) => !wanted.has(digest));
    if (unwanted.length === 0) return;
    await this.#layout.stage(async (folder) => {
      // A vm made during the search may have been missed by it. Nothing may run between this test and the renames.
      if (this.#uses.begun !== endedBefore) return;
      for (const digest of unwanted) renameSync(this.#layout.path("images", digest), path.join(folder, digest));
    });
  }

  async #fetch(location: string, checksum: string | undefined, options: FetchOptions): Promise<string> {
    if (isUrl(location)) {
      if (checksum === undefined) throw new Error(`${shownLocation(location)} needs a checksum`);
      return this.#copies.join(`${checksum} ${location}`, options, async (report, signal) => {
        if (await this.has(checksum)) return checksum;
        return this.add(await download(location, signal), report, (digest) => checkDigest(location, digest, checksum));
      });
    }
    const file = await findLocal(this.#imagesFolder, location);
    const digest = await this.#copies.join(`${file.stamp} ${location}`, options, async (report, signal) => {
      const note = await readJson<SourceNote>(this.#notePath(location));
      if (note?.stamp === file.stamp && (await this.has(note.digest))) return note.digest;
      const added = await this.add(readLocal(file, signal), report);
      await writeDurably(this.#notePath(location), JSON.stringify({ stamp: file.stamp, digest: added }));
      return added;
    });
    checkDigest(location, digest, checksum);
    return digest;
  }

  add(bytes: ImageBytes, report: FetchOptions["onProgress"], check?: (digest: string) => void): Promise<string> {
    return this.#layout.stage(async (folder) => {
      const file = path.join(folder, "image");
      const digest = await save(file, bytes, report);
      check?.(digest);
      if (!(await this.has(digest))) await moveDurably(file, this.#layout.path("images", digest));
      return digest;
    });
  }

  async has(digest: string): Promise<boolean> {
    return (await unlessMissing(fs.stat(this.#layout.path("images", digest)))) !== undefined;
  }

  #notePath(location: string): string {
    return this.#layout.path("sources", `${hash("sha256", location)}.json`);
  }
}
