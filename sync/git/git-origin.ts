import path from "node:path";
import { printable } from "../../src/manifests/place.ts";
import type { LookContext, Origin, Snapshot } from "../origin.ts";
import { checkRefName, parseAddress } from "./address.ts";
import { CommitTree } from "./commit-tree.ts";
import type { Git } from "./git.ts";
import { LocalRepository } from "./local-repository.ts";
import { type RemoteOptions, RemoteRepository } from "./remote-repository.ts";
import { type Branches, HEADS, type Repository, TAGS } from "./repository.ts";
import { signatureFault, type Verification } from "./signatures.ts";
import { chooseTag, type TagChoice } from "./tags.ts";

export interface GitOptions extends RemoteOptions, TagChoice {
  verify?: Verification;
}

/** What is followed, and the object that it names now. */
interface Tip {
  ref: string;
  object: string;
  branch?: string;
  tag?: string;
}

/** `git init --bare` and a push of `main` can leave HEAD naming a branch that never came to be. */
function likelyDefault({ commits }: Branches): string | undefined {
  return commits.size === 1 ? [...commits.keys()][0] : ["main", "master"].find((branch) => commits.has(branch));
}

/** The newest commit of one branch, or the commit of a tag. */
export class GitOrigin implements Origin {
  readonly #repository: Repository;
  readonly #branch: string | undefined;
  readonly #options: GitOptions;
  #latest: Snapshot | undefined;

  constructor(url: string, branch: string | undefined, options: GitOptions) {
    const address = parseAddress(url);
    if (branch !== undefined) checkRefName(branch, "branch");
    if (options.tag !== undefined) checkRefName(options.tag, "tag");
    this.#repository =
      address.path === undefined ? new RemoteRepository(address, options) : new LocalRepository(address.path, options);
    this.#branch = branch;
    this.#options = options;
  }

  async look({ defaultBranch }: LookContext): Promise<Snapshot> {
    const { clock, subfolder, verify, workFolder } = this.#options;
    const followsTags = (this.#options.tag ?? this.#options.tagRange) !== undefined;
    const tip = await (followsTags ? this.#findTag() : this.#findTip(this.#branch ?? defaultBranch));
    const { ref, branch, tag } = tip;
    if (this.#latest?.variant === `${ref} ${tip.object}`) return this.#latest;
    const { git, object } = await this.#repository.obtain(ref, tip.object);
    const commit = tag ? (await git.text(["rev-parse", "--verify", `${object}^{commit}`])).trim() : object;
    const candidate = { git, commit, tag: tag === undefined ? undefined : { name: tag, object } };
    const fault = verify && (await this.#reading(signatureFault(candidate, verify, path.join(workFolder, "keyring"))));
    const tree = await this.#reading(CommitTree.open(git, clock, commit, this.#latest?.commit?.tree));
    this.#latest = {
      revision: commit,
      branch,
      tag,
      variant: `${ref} ${object}`,
      commit: { git, tree },
      list: async () => {
        // Files that nobody vouches for are not even parsed.
        if (fault) return { digests: new Map(), errors: [printable(fault)] };
        return this.#reading(tree.filesAt(subfolder).list());
      },
      read: (files) => this.#reading(tree.read(files)),
    };
    return this.#latest;
  }

  async obtain(revision: string): Promise<Git> {
    return (await this.#repository.obtain(revision, revision)).git;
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

  async #findTag(): Promise<Tip> {
    const tags = await this.#repository.tags();
    const tag = chooseTag([...tags.keys()], this.#options);
    return { ref: TAGS + tag, object: tags.get(tag) as string, tag };
  }

  /** A branch once followed is kept to, so that checking out another in a working copy changes no machine. */
  async #findTip(followed: string | undefined): Promise<Tip> {
    if (followed !== undefined) {
      const commit = (await this.#repository.branches(followed)).commits.get(followed);
      if (commit) return { ref: HEADS + followed, object: commit, branch: followed };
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
