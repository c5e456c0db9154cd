// A repository on another host. Its newest commit is fetched, without history, into a copy that can be thrown away.
import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import path from "node:path";
import type { OriginOptions } from "../origin.ts";
import { Git, GitStalled } from "./git.ts";
import { type Branches, HEADS, type Repository, refsIn, TAGS } from "./repository.ts";
import { type Credentials, type Remote, signedIn } from "./sign-in.ts";

const FETCHED = "refs/drover/fetched";
/** Each fetch adds one pack. Past this many, all goes but the newest commit. */
export const MOST_FETCHES_KEPT = 20;
const FETCH_CONFIG = [
  // Left to itself, git would tidy the copy in the background, beyond the reach of a stop.
  "gc.autoDetach=false",
  "maintenance.autoDetach=false",
  // The operator's settings must not turn the tidying off.
  "maintenance.auto=true",
  "gc.auto=1000",
  "fetch.unpackLimit=1",
  `gc.autoPackLimit=${MOST_FETCHES_KEPT}`,
  "gc.pruneExpire=now",
];

export interface RemoteOptions extends OriginOptions {
  /** A folder for this source alone. */
  workFolder: string;
  credentials(): Credentials | undefined;
}

export class RemoteRepository implements Repository {
  readonly #remote: Remote;
  readonly #options: RemoteOptions;
  readonly #copy: string;
  readonly #git: Git;

  constructor(remote: Remote, options: RemoteOptions) {
    this.#remote = remote;
    this.#options = options;
    this.#copy = path.join(options.workFolder, "copy.git");
    this.#git = new Git(this.#copy, options);
  }

  async branches(only?: string): Promise<Branches> {
    const { url } = this.#remote;
    const wanted = only === undefined ? ["--symref", url, "HEAD", `${HEADS}*`] : ["--heads", url, HEADS + only];
    const listing = await this.#ask(["ls-remote", ...wanted]);
    return { commits: refsIn(listing, HEADS), head: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1] };
  }

  async tags(): Promise<Map<string, string>> {
    return refsIn(await this.#ask(["ls-remote", "--tags", "--refs", this.#remote.url]), TAGS);
  }

  async obtain(ref: string, object: string): Promise<{ git: Git; object: string }> {
    const git = this.#git;
    if (existsSync(this.#copy)) {
      try {
        return { git, object: (await this.#fetched().catch(() => "")) === object ? object : await this.#fetch(ref) };
      } catch (error) {
        if (error instanceof GitStalled || this.#options.signal.aborted) throw error;
        // The remote has just answered, so the fault is likely here: a lock left by a crash, or a damaged object.
        await this.discard();
      }
    }
    await mkdir(this.#copy, { recursive: true, mode: 0o700 });
    await git.text(["init", "--bare", `--object-format=${object.length === 64 ? "sha256" : "sha1"}`]);
    return { git, object: await this.#fetch(ref) };
  }

  discard(): Promise<void> {
    return rm(this.#copy, { recursive: true, force: true });
  }

  async #fetch(ref: string): Promise<string> {
    const refspec = `+${ref}:${FETCHED}`;
    await this.#ask(["fetch", "--progress", "--depth=1", "--no-tags", this.#remote.url, refspec]);
    return this.#fetched();
  }

  async #fetched(): Promise<string> {
    return (await this.#git.text(["rev-parse", "--verify", `${FETCHED}^{object}`])).trim();
  }

  #ask(args: string[]): Promise<string> {
    const { credentials, workFolder } = this.#options;
    return signedIn(this.#remote, credentials(), path.join(workFolder, "keys"), ({ env, config = [] }) =>
      this.#git.text(args, { env, config: [...config, ...FETCH_CONFIG] }),
    );
  }
}
