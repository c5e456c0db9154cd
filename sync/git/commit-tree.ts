// A commit's files, read from the object database with no checkout: one process lists them and one reads them.
// A tree that is made from an earlier one asks only for the difference, and shares the folders that are the same.

import { findFiles } from "../../src/manifests/find-files.ts";
import { withRecipes } from "../../src/manifests/kustomize/steps.ts";
import {
  FILE_TOO_LARGE,
  isTooLarge,
  LARGEST_FILE_MIB,
  LARGEST_READING_MIB,
  MOST_FILES,
  READING_TOO_LARGE,
} from "../../src/manifests/limits.ts";
import { printable } from "../../src/manifests/place.ts";
import type { Content, Tree } from "../../src/manifests/tree.ts";
import type { CommitFacts } from "../../src/resources/history.ts";
import { MIB } from "../../src/resources/quantity.ts";
import { type Clock, forEachSliced } from "../../src/runtime/clock.ts";
import { factsIn } from "../history/commit-facts.ts";
import type { Snapshot } from "../origin.ts";
import { type Git, TooMuchOutput } from "./git.ts";
import { changedEntries, type EntryChange, type HashedEntry, listedEntries, splitBatch } from "./output.ts";

type Folder = Map<string, HashedEntry>;

/** A few objects that name each other many times over can stand for billions of files. */
const LONGEST_LISTING_MIB = 128;
const TOO_MANY = `the commit has over ${MOST_FILES} files, or their list is over ${LONGEST_LISTING_MIB} MiB`;
/** A longer one is no quicker than listing all. */
const LONGEST_DIFFERENCE_MIB = 1;
/** The repository's settings must not hide a change or pair two of them. */
const DIFFERENCE = ["diff-tree", "-r", "-t", "-z", "--no-renames", "--ignore-submodules=none"];

function split(path: string): [folder: string, name: string] {
  const slash = path.lastIndexOf("/");
  return [path.slice(0, Math.max(slash, 0)), path.slice(slash + 1)];
}

export class CommitTree implements Tree {
  readonly noun = "repository";
  /** What the commit says of itself. It comes with the first files that are read, which saves a process. */
  facts: CommitFacts | undefined;
  readonly #git: Git;
  readonly #commit: string;
  #folders = new Map<string, Folder>([["", new Map()]]);
  #links = new Set<string>();
  #count = 0;
  #linkTargets: Map<string, string> | undefined;

  static async open(git: Git, clock: Clock, commit: string, earlier?: CommitTree): Promise<CommitTree> {
    // The earlier commit may be gone from the repository by now.
    const derived = earlier && (await earlier.#advance(git, clock, commit).catch(() => undefined));
    if (derived) return derived;
    const listing = await git
      .text(["ls-tree", "-r", "-t", "-z", "--full-tree", commit], { mostBytes: LONGEST_LISTING_MIB * MIB })
      .catch((error) => Promise.reject(error instanceof TooMuchOutput ? new Error(TOO_MANY) : error));
    const tree = new CommitTree(git, commit);
    await tree.#change(clock, listedEntries(listing));
    return tree;
  }

  private constructor(git: Git, commit: string) {
    this.#git = git;
    this.#commit = commit;
  }

  /** The manifests at or below a path. */
  filesAt(subfolder: string): Pick<Snapshot, "list" | "read"> {
    return {
      list: async () => {
        const { entries, errors, recipes, omissions, start } = await findFiles(this, subfolder);
        const digests = new Map<string, string>();
        for (const { path, hash } of entries as HashedEntry[]) digests.set(path, withRecipes(hash, recipes?.get(path)));
        return { digests, errors, recipes, omissions, start };
      },
      read: (files) => this.read(files),
    };
  }

  hashOf(file: string): string {
    const [folder, name] = split(file);
    return this.#folders.get(folder)?.get(name)?.hash as string;
  }

  async list(folder: string): Promise<Folder> {
    return this.#folders.get(folder) as Folder;
  }

  async linkTarget(link: string): Promise<string> {
    if (!this.#linkTargets) {
      const links = [...this.#links];
      const targets = await this.read(links);
      const textOf = (target?: Content): string => (Buffer.isBuffer(target) ? target.toString() : "/");
      this.#linkTargets = new Map(links.map((each, index) => [each, textOf(targets[index])]));
    }
    return this.#linkTargets.get(link) as string;
  }

  async read(files: string[]): Promise<Content[]> {
    if (files.length === 0) return [];
    try {
      // Sizes cost a process, and are worth asking for only once there is too much for every file to be small.
      return await this.#readBlobs(files, LARGEST_FILE_MIB * MIB);
    } catch (error) {
      if (!(error instanceof TooMuchOutput)) throw error;
    }
    const listed = await this.#git.catFile(["--batch-check=%(objectsize)"], { input: this.#hashLines(files) });
    const sizes = listed.toString().split("\n", files.length).map(Number);
    const total = sizes.reduce((sum, size) => (isTooLarge(size) ? sum : sum + size), 0);
    if (total > LARGEST_READING_MIB * MIB) throw new Error(READING_TOO_LARGE);
    const fitting = files.filter((_, index) => !isTooLarge(sizes[index] as number));
    const blobs = await this.#readBlobs(fitting);
    const byFile = new Map(fitting.map((file, index) => [file, blobs[index]]));
    return files.map((file) => byFile.get(file) ?? { refusal: FILE_TOO_LARGE });
  }

  async learnFacts(): Promise<void> {
    await this.#readBlobs([]);
  }

  async #advance(git: Git, clock: Clock, commit: string): Promise<CommitTree> {
    const diff = await git.text([...DIFFERENCE, this.#commit, commit], { mostBytes: LONGEST_DIFFERENCE_MIB * MIB });
    const changes = [...changedEntries(diff)];
    const tree = new CommitTree(git, commit);
    tree.#folders = new Map(this.#folders);
    tree.#links = new Set(this.#links);
    tree.#count = this.#count;
    for (const folder of new Set(changes.map(({ path }) => split(path)[0])))
      if (this.#folders.has(folder)) tree.#folders.set(folder, new Map(this.#folders.get(folder)));
    // A file that becomes a folder of its name is one removal and one addition, in either order.
    await tree.#change(clock, [...changes.filter(({ entry }) => !entry), ...changes.filter(({ entry }) => entry)]);
    return tree;
  }

  #change(clock: Clock, changes: Iterable<EntryChange>): Promise<void> {
    return forEachSliced(clock, changes, ({ path, existed, entry }) => {
      const [above, name] = split(path);
      const folder = this.#folders.get(above);
      // Names that are not UTF-8 can decode alike, and one file would then hide the other.
      if (!existed && folder?.has(name))
        throw new Error(`two files are named ${printable(path)}; rename them in UTF-8`);
      this.#count += Number(entry !== undefined) - Number(existed);
      if (this.#count > MOST_FILES) throw new Error(TOO_MANY);
      if (entry) folder?.set(name, entry);
      else folder?.delete(name);
      if (entry?.type === "link") this.#links.add(path);
      else if (existed) this.#links.delete(path);
      if (entry?.type === "folder" && !existed) this.#folders.set(path, new Map());
      else if (!entry) this.#folders.delete(path);
    });
  }

  #hashLines(files: string[]): string {
    return files.map((file) => `${this.hashOf(file)}\n`).join("");
  }

  async #readBlobs(files: string[], mostBytes?: number): Promise<Buffer[]> {
    const lacksFacts = !this.facts;
    const types = files.map(() => "blob").concat(lacksFacts ? "commit" : []);
    if (types.length === 0) return [];
    const options = { input: this.#hashLines(files) + (lacksFacts ? `${this.#commit}\n` : ""), mostBytes };
    const objects = splitBatch(await this.#git.catFile(["--batch", "--buffer"], options), types);
    if (lacksFacts) this.facts = factsIn(objects.pop() as Buffer);
    return objects;
  }
}
