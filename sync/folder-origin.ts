// A plain folder has no commits, so a revision is whatever it holds once it has stopped changing.

import { hash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import pMap from "p-map";
import { findFiles, type Start } from "../src/manifests/find-files.ts";
import { FolderTree } from "../src/manifests/folder-tree.ts";
import type { Omissions } from "../src/manifests/kustomize/arrange.ts";
import { type Recipes, withRecipes } from "../src/manifests/kustomize/steps.ts";
import { IGNORE_FILE } from "../src/manifests/limits.ts";
import { printable } from "../src/manifests/place.ts";
import type { Content } from "../src/manifests/tree.ts";
import { sleep } from "../src/runtime/clock.ts";
import type { Watched } from "./folder-watch.ts";
import { allowedPath } from "./local-path.ts";
import type { Listing, LookContext, Origin, OriginOptions, Snapshot } from "./origin.ts";

const QUIET_MS = 150;
/** A file that is gone or shorter may be in the middle of being written or copied, and would read as a removal. */
const QUIET_AFTER_LOSS_MS = 2000;
const MOST_ROUNDS = 30;
const FILES_AT_ONCE = 64;
/** Each is held in memory whole. */
const READ_AT_ONCE = 8;
/** On many files, this takes half the time of the one in fs/promises. */
const lstat = promisify(fs.lstat);

interface Scan {
  tree: FolderTree;
  /** The stamp changes whenever the file is written or replaced. */
  files: Map<string, { stamp: string; size: number }>;
  errors: string[];
  /** Those of the files that only say how others are read. */
  inputs: Set<string>;
  recipes?: Recipes;
  omissions?: Omissions;
  start: Start;
  signature: string;
}

interface Settled {
  scan: Scan;
  digests: Map<string, string>;
  revision: string;
}

function digestOf(content: Content): string {
  return hash("sha256", Buffer.isBuffer(content) ? content : content.refusal);
}

function hasLoss(before: Scan, after: Scan): boolean {
  return [...before.files].some(([file, { size }]) => (after.files.get(file)?.size ?? -1) < size);
}

function listingOf({ errors, inputs, recipes, omissions, start }: Scan, all: Map<string, string>): Listing {
  if (!recipes) return { digests: all, errors, start };
  const read = [...all].filter(([file]) => recipes.has(file) || !inputs.has(file));
  return {
    digests: new Map(read.map(([file, digest]) => [file, withRecipes(digest, recipes.get(file))])),
    errors,
    recipes,
    omissions,
    start,
  };
}

export class FolderOrigin implements Origin {
  readonly #folder: string;
  readonly #options: OriginOptions;
  #latest: Settled | undefined;
  #inForce: Scan | undefined;

  constructor(folder: string, options: OriginOptions) {
    this.#folder = folder;
    this.#options = options;
  }

  async look({ inForce }: LookContext): Promise<Snapshot> {
    if (this.#latest && this.#latest.revision === inForce) this.#inForce = this.#latest.scan;
    this.#latest = await this.#settle(inForce);
    const { scan, digests, revision } = this.#latest;
    return {
      revision,
      list: async () => listingOf(scan, digests),
      async read(files) {
        const contents = await scan.tree.read(files);
        const changed = files.find((file, index) => digestOf(contents[index] as Content) !== digests.get(file));
        if (changed) throw new Error(`${printable(changed)} changed while it was being read`);
        return contents;
      },
    };
  }

  async #settle(inForce: string | undefined): Promise<Settled> {
    let scan = await this.#scanPatiently();
    for (let round = 0; round < MOST_ROUNDS; round++) {
      if (scan.signature === this.#latest?.scan.signature) return this.#latest;
      await this.#pause(QUIET_MS);
      const settled = await this.#hash(scan);
      const mayRemove = this.#inForce ? hasLoss(this.#inForce, scan) : inForce !== undefined;
      let again = await this.#scanPatiently();
      if (again.signature === scan.signature && mayRemove && settled.revision !== inForce) {
        await this.#pause(QUIET_AFTER_LOSS_MS);
        again = await this.#scanPatiently();
      }
      if (again.signature === scan.signature) return settled;
      scan = again;
    }
    throw new Error(`${this.#folder} keeps changing`);
  }

  async #pause(delayMs: number): Promise<void> {
    const { clock, signal } = this.#options;
    for (let left = delayMs; left > 0; left -= QUIET_MS) {
      await sleep(clock, QUIET_MS);
      signal.throwIfAborted();
    }
  }

  /** A folder that is being swapped or cleared is gone for a moment, which is no outage. */
  #scanPatiently(): Promise<Scan> {
    return this.#scan().catch(() => this.#pause(QUIET_MS).then(() => this.#scan()));
  }

  async #scan(): Promise<Scan> {
    const { localPaths, subfolder, watch } = this.#options;
    const tree = new FolderTree(await allowedPath(this.#folder, localPaths));
    const found = await findFiles(tree, subfolder);
    const { inputs = [], recipes, omissions, start } = found;
    const stamp = async (file: string): Promise<[string, { stamp: string; size: number }]> => {
      // A file that went since it was listed shows in the next scan.
      const { ino, size = 0, ctimeMs } = (await lstat(`${tree.root}/${file}`).catch(() => undefined)) ?? {};
      return [file, { stamp: `${ino}:${size}:${ctimeMs}`, size }];
    };
    const stamps = await pMap(found.files.concat(inputs).sort(), stamp, { concurrency: FILES_AT_ONCE });
    const watched: Watched = new Map([[path.dirname(this.#folder), (name) => name === path.basename(this.#folder)]]);
    const files = new Map(stamps);
    for (const folder of tree.listed.keys()) {
      // "rename" is anything that comes or goes. Writes to other files, such as a log, are of no interest.
      const matters = (name: string, event: string): boolean =>
        event === "rename" || name === IGNORE_FILE || files.has(path.join(folder, name));
      watched.set(path.join(tree.root, folder), matters);
    }
    await watch.cover(watched);
    // A kustomization may have been written between being read and being stamped.
    const built = recipes && Array.from(recipes, ([file, own]) => withRecipes(file, own));
    const signature = hash("sha256", JSON.stringify([tree.root, stamps, found.errors, built]));
    return { tree, files, errors: found.errors, inputs: new Set(inputs), recipes, omissions, start, signature };
  }

  async #hash(scan: Scan): Promise<Settled> {
    const hashFile = async ([file, { stamp }]: [string, { stamp: string }]): Promise<[string, string]> => {
      const known = this.#latest?.scan.files.get(file)?.stamp === stamp ? this.#latest.digests.get(file) : undefined;
      return [file, known ?? digestOf((await scan.tree.read([file]))[0] as Content)];
    };
    const digests = await pMap(scan.files, hashFile, { concurrency: READ_AT_ONCE });
    return {
      scan,
      digests: new Map(digests),
      revision: hash("sha256", JSON.stringify([digests, scan.errors])).slice(0, 40),
    };
  }
}
