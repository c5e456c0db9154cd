// Follows one version of one Source: each look reads the newest revision, judges it and records the outcome.

import path from "node:path";
import { printable } from "../src/manifests/place.ts";
import { specOf } from "../src/resources/kind.ts";
import type { ObjectRef } from "../src/resources/object.ts";
import { Source } from "../src/resources/registry.ts";
import { doubledMs } from "../src/runtime/backoff.ts";
import { sleep } from "../src/runtime/clock.ts";
import { messageOf } from "../src/runtime/log.ts";
import { keysOf } from "./decryption.ts";
import { FolderOrigin } from "./folder-origin.ts";
import { FolderWatch } from "./folder-watch.ts";
import { GitOrigin } from "./git/git-origin.ts";
import type { Credentials } from "./git/sign-in.ts";
import { Archive } from "./history/archive.ts";
import { appliedCommits } from "./history/log.ts";
import { Judge } from "./judge.ts";
import { lineIn } from "./line.ts";
import type { SyncOptions } from "./options.ts";
import type { Origin, Snapshot } from "./origin.ts";
import { findSecret, secretKeyOf } from "./secrets.ts";
import { recordOutcome, type SourceObject } from "./status.ts";

/** Starting git holds up a large server for many milliseconds, so a commit's machines go ahead of its copy. */
const HEAD_START_MS = 40;
const FIRST_RETRY_MS = 250;
/** However rarely a source is polled, an outage is not left longer than this. */
const LONGEST_RETRY_MS = 60_000;

export class Follower {
  readonly #source: SourceObject;
  readonly #options: SyncOptions;
  readonly #ending = new AbortController();
  readonly #watch: FolderWatch;
  readonly #judge: Judge;
  #origin: Origin | undefined;
  #pinned: Snapshot | undefined;
  #inForce: Snapshot | undefined;
  #archived: string | undefined;
  #failures = 0;

  constructor(source: SourceObject, options: SyncOptions, onChange: () => void) {
    this.#source = source;
    this.#options = options;
    this.#watch = new FolderWatch(options.environment.log, onChange);
    this.#judge = new Judge(options, this.#ending.signal);
  }

  get ended(): boolean {
    return this.#ending.signal.aborted;
  }

  /** Cuts short a look that is under way, which then writes nothing. */
  end(): void {
    this.#ending.abort();
  }

  /** Call it once no look is under way. */
  close(): Promise<void> {
    return this.#watch.close();
  }

  /** Resolves, once the outcome is durable, with the time until the next look. Rejects if it could not be stored. */
  async look(source: SourceObject): Promise<number> {
    const { store, environment } = this.#options;
    const { interval, url, folder } = specOf(Source, source);
    try {
      const snapshot = await this.#snapshotFor(source);
      await this.#judge.judge(source, snapshot);
      if (store.head.get(Source, source.metadata.name)?.status.revision === snapshot.revision) this.#inForce = snapshot;
      await this.#archive(snapshot);
      this.#failures = 0;
    } catch (error) {
      if (this.ended) return interval;
      const cause = printable(`cannot sync from ${url ?? folder}: ${messageOf(error)}`);
      store.write((draft) => recordOutcome(draft, environment.clock, source, { type: "unreadable", cause }));
      if (this.#failures++ === 0) environment.log.warn({ source: source.metadata.name, cause }, "source is unreadable");
    }
    await store.flushed();
    const thaw = store.head.get(Source, source.metadata.name)?.status.hold?.freeze?.until;
    if (this.#failures === 0)
      return thaw ? Math.min(interval, Math.max(Date.parse(thaw) - environment.clock.now(), 0)) : interval;
    return doubledMs(FIRST_RETRY_MS, this.#failures - 1, Math.min(interval, LONGEST_RETRY_MS));
  }

  /** Undefined if the revision in force cannot be read, as when a folder has changed since. */
  async lineOf(source: SourceObject, file: string, ref: ObjectRef): Promise<number | undefined> {
    const { store, environment, ageKeyFile } = this.#options;
    const [commit] = appliedCommits(store.glance, source.metadata.name);
    if (!commit || !this.#origin) return undefined;
    try {
      const isAtHand = this.#inForce?.revision === commit.revision;
      const snapshot = isAtHand ? this.#inForce : await this.#archiveFor(commit.revision).recall(commit, this.#origin);
      const keys = await keysOf(store.glance, source, ageKeyFile);
      return await lineIn(environment.clock, snapshot as Snapshot, { file, ref, keys });
    } catch (error) {
      environment.log.debug({ source: source.metadata.name, cause: messageOf(error) }, "cannot find a line");
      return undefined;
    }
  }

  async #snapshotFor({ spec, status: { revision, defaultBranch, rollback } }: SourceObject): Promise<Snapshot> {
    this.#origin ??= this.#openOrigin();
    if (rollback) {
      this.#pinned ??= await this.#archiveFor(rollback.revision).recall(rollback, this.#origin);
      return this.#pinned;
    }
    return this.#origin.look({
      inForce: revision,
      defaultBranch: defaultBranch?.url === spec.url ? defaultBranch?.name : undefined,
    });
  }

  /** A commit that cannot be copied is in force all the same, and is tried again at the next look. */
  async #archive({ revision, commit }: Snapshot): Promise<void> {
    const { store, environment } = this.#options;
    const { name } = this.#source.metadata;
    if (!commit || revision === this.#archived || store.head.get(Source, name)?.status.revision !== revision) return;
    try {
      await sleep(environment.clock, HEAD_START_MS);
      const others = appliedCommits(store.head, name).map((entry) => entry.revision);
      await this.#archiveFor(revision).keep(commit.git, revision, others);
      this.#archived = revision;
    } catch (error) {
      if (!this.ended)
        environment.log.warn({ source: name, cause: messageOf(error) }, "cannot keep a copy for rollbacks");
    }
  }

  #archiveFor(revision: string): Archive {
    return new Archive(this.#workFolder, revision, {
      clock: this.#options.environment.clock,
      signal: this.#ending.signal,
    });
  }

  get #workFolder(): string {
    return path.resolve(this.#options.folder, this.#source.metadata.name);
  }

  #openOrigin(): Origin {
    const { environment, localPaths } = this.#options;
    const { url, folder, branch, tag, tagRange, verify, path: subfolder } = specOf(Source, this.#source);
    const options = {
      clock: environment.clock,
      signal: this.#ending.signal,
      subfolder,
      localPaths,
      watch: this.#watch,
    };
    if (url === undefined) return new FolderOrigin(folder as string, options);
    const workFolder = this.#workFolder;
    const credentials = (): Credentials | undefined => this.#credentials();
    return new GitOrigin(url, branch, { ...options, tag, tagRange, verify, workFolder, credentials });
  }

  #credentials(): Credentials | undefined {
    const { credentials } = specOf(Source, this.#source);
    if (!credentials) return undefined;
    const secret = findSecret(this.#options.store.head, credentials);
    if (!secret) throw new Error(`waiting for Secret ${secretKeyOf(credentials)}`);
    return secret.value;
  }
}
