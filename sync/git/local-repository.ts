// A repository on the server's own disk. It is read in place, with commands that write nothing and run no hooks.
import { existsSync } from "node:fs";
import path from "node:path";
import type { Watched } from "../folder-watch.ts";
import { allowedPath } from "../local-path.ts";
import type { OriginOptions } from "../origin.ts";
import { Git } from "./git.ts";
import { type Branches, HEADS, type Repository, refsIn, TAGS } from "./repository.ts";

/** Where a ref can be kept: in a file of its own, among the packed refs, or in a reftable. */
function refFolders(commonDir: string, ref: string): Watched {
  const watched: Watched = new Map([[commonDir, (name) => /^(HEAD|packed-refs|refs)$/.test(name)]]);
  const isDone = (name: string): boolean => !name.endsWith(".lock");
  watched.set(path.join(commonDir, "reftable"), isDone);
  for (let folder = path.dirname(`${ref}_`); folder !== "refs"; folder = path.dirname(folder)) {
    watched.set(path.join(commonDir, folder), isDone);
  }
  return watched;
}

export class LocalRepository implements Repository {
  readonly #location: string;
  readonly #options: OriginOptions;
  /** Listing all branches after one was found missing must not take the watch off that one. */
  #watchesBranch = false;
  #opened: { gitDir: string; commonDir: string; git: Git } | undefined;

  constructor(location: string, options: OriginOptions) {
    this.#location = location;
    this.#options = options;
  }

  async branches(only?: string): Promise<Branches> {
    const { git, commonDir } = await this.#open();
    const format = "--format=%(objectname)%09%(refname)%09%(HEAD)";
    if (only !== undefined || !this.#watchesBranch)
      await this.#options.watch.cover(refFolders(commonDir, HEADS + (only ?? "")));
    this.#watchesBranch ||= only !== undefined;
    const listing = await git.text(["for-each-ref", format, HEADS + (only ?? "")]);
    return { commits: refsIn(listing, HEADS), head: /\trefs\/heads\/(.+)\t\*$/m.exec(listing)?.[1] };
  }

  async tags(): Promise<Map<string, string>> {
    const { git, commonDir } = await this.#open();
    await this.#options.watch.cover(refFolders(commonDir, TAGS));
    return refsIn(await git.text(["for-each-ref", "--format=%(objectname)%09%(refname)", TAGS]), TAGS);
  }

  async obtain(_ref: string, object: string): Promise<{ git: Git; object: string }> {
    const { git } = await this.#open();
    return { git, object };
  }

  async #open(): Promise<{ commonDir: string; git: Git }> {
    const root = await allowedPath(this.#location, this.#options.localPaths);
    // Naming the folder keeps git from climbing to a repository that merely contains this one.
    const gitDir = existsSync(path.join(root, ".git")) ? path.join(root, ".git") : root;
    if (this.#opened?.gitDir !== gitDir) {
      const git = new Git(gitDir, this.#options);
      const commonDir = path.resolve((await git.text(["rev-parse", "--git-common-dir"])).replace(/\n$/, ""));
      this.#opened = { gitDir, commonDir, git };
    }
    return this.#opened;
  }
}
