import { findFiles } from "../../src/manifests/find-files.ts";
import type { LookContext, Origin, OriginOptions, Snapshot } from "../origin.ts";
import { checkBranch, parseAddress } from "./address.ts";
import { CommitTree } from "./commit-tree.ts";
import { LocalRepository } from "./local-repository.ts";
import { type RemoteOptions, RemoteRepository } from "./remote-repository.ts";
import type { Branches, Repository } from "./repository.ts";

/** `git init --bare` and a push of `main` can leave HEAD naming a branch that never came to be. */
function likelyDefault({ commits }: Branches): string | undefined {
  return commits.size === 1 ? [...commits.keys()][0] : ["main", "master"].find((branch) => commits.has(branch));
}

/** The newest commit of one branch. */
export class GitOrigin implements Origin {
  readonly #repository: Repository;
  readonly #branch: string | undefined;
  readonly #options: OriginOptions;
  #latest: Snapshot | undefined;

  constructor(url: string, branch: string | undefined, options: RemoteOptions) {
    const address = parseAddress(url);
    if (branch !== undefined) checkBranch(branch);
    this.#repository =
      address.path === undefined ? new RemoteRepository(address, options) : new LocalRepository(address.path, options);
    this.#branch = branch;
    this.#options = options;
  }

  async look({ defaultBranch }: LookContext): Promise<Snapshot> {
    const { branch, commit: listed } = await this.#findTip(this.#branch ?? defaultBranch);
    if (this.#latest?.revision === listed && this.#latest.branch === branch) return this.#latest;
    const { git, commit } = await this.#repository.obtain(branch, listed);
    const { clock, subfolder } = this.#options;
    const tree = await this.#reading(CommitTree.open(git, clock, commit));
    this.#latest = {
      revision: commit,
      branch,
      list: async () => {
        const { files, errors } = await this.#reading(findFiles(tree, subfolder));
        return { digests: new Map(files.map((file) => [file, tree.hashOf(file)])), errors };
      },
      read: (files) => this.#reading(tree.read(files)),
    };
    return this.#latest;
  }

  /** After a failed read, the next look starts from the remote again. */
  async #reading<T>(reading: Promise<T>): Promise<T> {
    try {
      return await reading;
    } catch (error) {
      this.#latest = undefined;
      if (!this.#options.signal.aborted) await this.#repository.discard?.();
      throw error;
    }
  }

  /** A branch once followed is kept to, so that checking out another in a working copy changes no machine. */
  async #findTip(followed: string | undefined): Promise<{ branch: string; commit: string }> {
    if (followed !== undefined) {
      const commit = (await this.#repository.branches(followed)).commits.get(followed);
      if (commit) return { branch: followed, commit };
      if (this.#branch !== undefined) throw new Error(`the branch ${followed} does not exist`);
    }
    const all = await this.#repository.branches();
    // Guessing is for a first look only: later, it would take the deletion of one branch as an order to deploy another.
    const branch = all.head ?? (followed === undefined ? likelyDefault(all) : undefined);
    // Asking again by name also puts a local repository's watch on that branch.
    if (branch && branch !== followed && all.commits.has(branch)) return this.#findTip(branch);
    if (followed !== undefined) throw new Error(`the branch ${followed} does not exist`);
    throw new Error(all.commits.size === 0 ? "it has no commits yet" : "it has no default branch; set spec.branch");
  }
}
