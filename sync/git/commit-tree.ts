// A commit's files, read from the object database with no checkout: one process lists them and one reads them.
import { findFiles } from "../../src/manifests/find-files.ts";
import { FILE_TOO_LARGE, isTooLarge, LARGEST_FILE_MIB } from "../../src/manifests/limits.ts";
import { printable } from "../../src/manifests/place.ts";
import type { Content, Entry, Tree } from "../../src/manifests/tree.ts";
import { MIB } from "../../src/resources/quantity.ts";
import { type Clock, forEachSliced } from "../../src/runtime/clock.ts";
import type { Snapshot } from "../origin.ts";
import { type Git, TooMuchOutput } from "./git.ts";

const LARGEST_CHANGE_MIB = 512;
const TYPES: Record<string, Entry["type"]> = { "040000": "folder", "120000": "link", "160000": "submodule" };

/** Splits what `cat-file --batch` prints: for each object a line `HASH TYPE SIZE`, its bytes and a newline. */
function splitBatch(output: Buffer, count: number): Buffer[] {
  let at = 0;
  return Array.from({ length: count }, () => {
    const start = output.indexOf("\n", at) + 1;
    const [hash, type, size] = output.toString("latin1", at, start - 1).split(" ");
    at = start + Number(size) + 1;
    if (type !== "blob" || at > output.length) throw new Error(`the repository lacks the object ${hash}`);
    return output.subarray(start, at - 1);
  });
}

export class CommitTree implements Tree {
  readonly noun = "repository";
  readonly #git: Git;
  readonly #folders = new Map<string, Map<string, Entry>>([["", new Map()]]);
  readonly #hashes = new Map<string, string>();
  #linkTargets: Map<string, string> | undefined;
  readonly #links: string[] = [];

  static async open(git: Git, clock: Clock, commit: string): Promise<CommitTree> {
    const tree = new CommitTree(git);
    const listing = await git.text(["ls-tree", "-r", "-t", "-z", "--full-tree", commit]);
    await forEachSliced(
      clock,
      listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]*)\0/g),
      ([, mode = "", hash = "", path = ""]) => tree.#add({ path, type: TYPES[mode] ?? "file" }, hash),
    );
    return tree;
  }

  private constructor(git: Git) {
    this.#git = git;
  }

  /** The manifests at or below a path. */
  filesAt(subfolder: string): Pick<Snapshot, "list" | "read"> {
    return {
      list: async () => {
        const { files, errors } = await findFiles(this, subfolder);
        return { digests: new Map(files.map((file) => [file, this.hashOf(file)])), errors };
      },
      read: (files) => this.read(files),
    };
  }

  hashOf(file: string): string {
    return this.#hashes.get(file) as string;
  }

  async list(folder: string): Promise<Map<string, Entry>> {
    return this.#folders.get(folder) as Map<string, Entry>;
  }

  async linkTarget(link: string): Promise<string> {
    if (!this.#linkTargets) {
      const targets = await this.read(this.#links);
      const textOf = (target?: Content): string => (Buffer.isBuffer(target) ? target.toString() : "/");
      this.#linkTargets = new Map(this.#links.map((each, index) => [each, textOf(targets[index])]));
    }
    return this.#linkTargets.get(link) as string;
  }

  async read(files: string[]): Promise<Content[]> {
    try {
      // Sizes cost a process, and are worth asking for only once there is too much for every file to be small.
      return await this.#readBlobs(files, LARGEST_FILE_MIB);
    } catch (error) {
      if (!(error instanceof TooMuchOutput)) throw error;
    }
    const sizes = await this.#git.catFile(["--batch-check=%(objectsize)"], { input: this.#hashLines(files) });
    const sizeOf = sizes.toString().split("\n");
    const fitting = files.filter((_, index) => !isTooLarge(Number(sizeOf[index])));
    const blobs = await this.#readBlobs(fitting, LARGEST_CHANGE_MIB);
    const byFile = new Map(fitting.map((file, index) => [file, blobs[index]]));
    return files.map((file) => byFile.get(file) ?? { refusal: FILE_TOO_LARGE });
  }

  #add(entry: Entry, hash: string): void {
    const { path, type } = entry;
    // Names that are not UTF-8 can decode alike, and one file would then hide the other.
    if (this.#hashes.has(path)) throw new Error(`two files are named ${printable(path)}; rename them in UTF-8`);
    const slash = path.lastIndexOf("/");
    this.#folders.get(path.slice(0, Math.max(slash, 0)))?.set(path.slice(slash + 1), entry);
    this.#hashes.set(path, hash);
    if (type === "folder") this.#folders.set(path, new Map());
    if (type === "link") this.#links.push(path);
  }

  #hashLines(files: string[]): string {
    return files.map((file) => `${this.hashOf(file)}\n`).join("");
  }

  async #readBlobs(files: string[], mostMiB: number): Promise<Buffer[]> {
    if (files.length === 0) return [];
    const options = { input: this.#hashLines(files), mostBytes: mostMiB * MIB };
    return splitBatch(await this.#git.catFile(["--batch", "--buffer"], options), files.length);
  }
}
