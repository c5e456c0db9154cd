// Follows one version of one Source: each look reads the newest revision, judges it and records the outcome.
import path from "node:path";
import { printable } from "../src/manifests/place.ts";
import { specOf } from "../src/resources/kind.ts";
import { secretValue } from "../src/resources/kinds/secret.ts";
import { keyOf } from "../src/resources/object.ts";
import { Secret, Source } from "../src/resources/registry.ts";
import { messageOf } from "../src/runtime/log.ts";
import { FolderOrigin } from "./folder-origin.ts";
import { FolderWatch } from "./folder-watch.ts";
import { GitOrigin } from "./git/git-origin.ts";
import type { Credentials } from "./git/sign-in.ts";
import { Judge } from "./judge.ts";
import type { SyncOptions } from "./options.ts";
import type { Origin } from "./origin.ts";
import { recordOutcome, type SourceObject } from "./status.ts";

const FIRST_RETRY_MS = 250;
/** However rarely a source is polled, an outage is not left longer than this. */
const LONGEST_RETRY_MS = 60_000;

/** The key of the Secret that a Source signs in with. */
export function secretKeyOf(source: SourceObject): string | undefined {
  const { credentials } = specOf(Source, source);
  return credentials && keyOf({ name: credentials.secret, namespace: credentials.namespace });
}

export class Follower {
  readonly #source: SourceObject;
  readonly #options: SyncOptions;
  readonly #ending = new AbortController();
  readonly #watch: FolderWatch;
  readonly #judge: Judge;
  #origin: Origin | undefined;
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
    const { revision, defaultBranch } = source.status;
    try {
      this.#origin ??= this.#openOrigin();
      const followed = defaultBranch?.url === url ? defaultBranch?.name : undefined;
      await this.#judge.judge(source, await this.#origin.look({ inForce: revision, defaultBranch: followed }));
      this.#failures = 0;
    } catch (error) {
      if (this.ended) return interval;
      const cause = printable(`cannot sync from ${url ?? folder}: ${messageOf(error)}`);
      store.write((draft) => recordOutcome(draft, environment.clock, source, { type: "unreadable", cause }));
      if (this.#failures++ === 0) environment.log.warn({ source: source.metadata.name, cause }, "source is unreadable");
    }
    await store.flushed();
    if (this.#failures === 0) return interval;
    return Math.min(interval, LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (this.#failures - 1));
  }

  #openOrigin(): Origin {
    const { environment, localPaths, folder: copies } = this.#options;
    const { url, folder, branch, tag, tagRange, verify, path: subfolder } = specOf(Source, this.#source);
    const options = {
      clock: environment.clock,
      signal: this.#ending.signal,
      subfolder,
      localPaths,
      watch: this.#watch,
    };
    if (url === undefined) return new FolderOrigin(folder as string, options);
    const workFolder = path.resolve(copies, this.#source.metadata.name);
    const credentials = (): Credentials | undefined => this.#credentials();
    return new GitOrigin(url, branch, { ...options, tag, tagRange, verify, workFolder, credentials });
  }

  #credentials(): Credentials | undefined {
    const key = secretKeyOf(this.#source);
    if (key === undefined) return undefined;
    const secret = this.#options.store.head.get(Secret, key);
    if (!secret) throw new Error(`waiting for Secret ${key}`);
    return (name) => secretValue(specOf(Secret, secret), name);
  }
}
