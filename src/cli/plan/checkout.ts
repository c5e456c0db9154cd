// The user's own copy of a repository, read as it would be once committed.
import { hash } from "node:crypto";
import path from "node:path";
import { CommitTree } from "../../../sync/git/commit-tree.ts";
import { Git } from "../../../sync/git/git.ts";
import { FolderTree } from "../../manifests/folder-tree.ts";
import type { Entry } from "../../manifests/tree.ts";
import { systemClock } from "../../runtime/clock.ts";

/** Leaves out what Git ignores, and knows submodules for what they are. */
class WorkingTree extends FolderTree {
  readonly #known = new Set<string>();
  readonly #submodules = new Set<string>();
  readonly #incomplete = new Set<string>();

  /** `listing` has a line for each file: a letter, the mode and hash of one that is tracked, and its path. */
  constructor(root: string, listing: string) {
    super(root, "repository");
    for (const [, letter, mode, name = ""] of listing.matchAll(/(\S) (?:(\d{6}) \w+ \d\t)?([^\0]*)\0/g)) {
      const file = name.replace(/\/$/, "");
      if (mode === "160000" || file !== name) this.#submodules.add(file);
      for (let above = file; above !== "."; above = path.posix.dirname(above)) {
        this.#known.add(above);
        if (letter === "S") this.#incomplete.add(above);
      }
    }
  }

  /** Whether a sparse checkout has left out files at or below this path, which would read as removed. */
  isSparse(folder: string): boolean {
    return folder === "" ? this.#incomplete.size > 0 : this.#incomplete.has(folder);
  }

  override async list(folder: string): Promise<Map<string, Entry>> {
    const entries = [...(await super.list(folder))].filter(([, entry]) => this.#known.has(entry.path));
    return new Map(
      entries.map(([name, entry]) => [
        name,
        this.#submodules.has(entry.path) ? { ...entry, type: "submodule" } : entry,
      ]),
    );
  }
}

export class Checkout {
  readonly root: string;
  readonly #git: Git;

  constructor(root: string) {
    this.root = root;
    this.#git = new Git(path.join(root, ".git"), { clock: systemClock, signal: new AbortController().signal });
  }

  async workingTree(): Promise<WorkingTree> {
    const args = ["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard", "--full-name", "--", ":/"];
    return new WorkingTree(this.root, await this.#git.text(args, { env: { GIT_WORK_TREE: this.root } }));
  }

  /** Undefined if there is no such commit here. */
  async commitTree(ref: string): Promise<CommitTree | undefined> {
    const commit = await this.#resolve(ref);
    return commit === undefined ? undefined : CommitTree.open(this.#git, systemClock, commit);
  }

  /** The files that are changed, new or ignored. A path that ends in a slash stands for all below it. */
  async unsaved(): Promise<string[]> {
    const args = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignored"];
    const listing = await this.#git.text(args, { env: { GIT_WORK_TREE: this.root } });
    return Array.from(listing.matchAll(/.. ([^\0]*)\0/g), ([, file]) => file as string);
  }

  /** Whether the commit has been fetched. */
  async has(revision: string | undefined): Promise<boolean> {
    return revision !== undefined && (await this.#resolve(revision)) !== undefined;
  }

  async #resolve(ref: string): Promise<string | undefined> {
    const args = ["rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`];
    return (await this.#git.text(args).catch(() => undefined))?.trim();
  }
}

/** The name that Git gives these bytes, in a repository whose hashes look like `example`. */
export function blobHash(content: Buffer, example: string): string {
  return hash(
    example.length === 64 ? "sha256" : "sha1",
    Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]),
  );
}
