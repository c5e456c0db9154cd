// Keeps every Source in force. It is the only writer of a Source's status, and looks at each one at a time.

import { rm } from "node:fs/promises";
import path from "node:path";
import { fileOf } from "../src/apply/origin.ts";
import { beginRollback } from "../src/apply/rollback.ts";
import { isSourcePaused } from "../src/apply/suspend.ts";
import { ApiError } from "../src/resources/api.ts";
import { withStatus } from "../src/resources/conditions.ts";
import { shortHash } from "../src/resources/history.ts";
import { keyOf, type Resource, refOf } from "../src/resources/object.ts";
import type { ProposalAnswer, ProposedCommit } from "../src/resources/plan.ts";
import { SourceClaims, type SourceFile, SourceFiles } from "../src/resources/records.ts";
import { referencesOf } from "../src/resources/references.ts";
import { Secret, Source } from "../src/resources/registry.ts";
import { type Suspension, Suspensions } from "../src/resources/suspension.ts";
import { messageOf } from "../src/runtime/log.ts";
import { WorkQueue } from "../src/runtime/work-queue.ts";
import { normal, recordEvent } from "../src/store/events.ts";
import type { Change } from "../src/store/view.ts";
import { Follower } from "./follower.ts";
import { rollbackTarget } from "./history/log.ts";
import { isStale } from "./inventory.ts";
import type { SyncOptions } from "./options.ts";
import { planProposal } from "./plan.ts";
import type { SourceObject } from "./status.ts";

interface Waiter {
  resolve(): void;
  reject(error: unknown): void;
}

export interface Approval {
  by: string;
  /** Without it, a commit that waits for the end of a freeze is not approved. */
  breakFreeze?: boolean;
}

/** Changes when a Source must be followed anew. */
function versionOf(source: SourceObject | undefined): string | undefined {
  return source && `${source.metadata.uid}/${source.metadata.generation}/${JSON.stringify(source.status.rollback)}`;
}

function notFound(name: string): ApiError {
  return new ApiError("NotFound", `Source ${name} does not exist`);
}

export class SyncEngine {
  readonly #options: SyncOptions;
  readonly #queue: WorkQueue<string>;
  readonly #followers = new Map<string, { version: string | undefined; follower: Follower }>();
  /** Callers of syncNow whose look has yet to begin. */
  readonly #waiters = new Map<string, Waiter[]>();
  readonly #stopping = new ApiError("ServiceUnavailable", "the server is shutting down");
  #endWatches: Array<() => void> = [];
  #stopped = false;

  constructor(options: SyncOptions) {
    this.#options = options;
    this.#queue = new WorkQueue(options.environment, {
      handle: (name) => this.#serve(name),
      onError: (source, error, retryMs) =>
        options.environment.log.error({ source, cause: messageOf(error), retryMs }, "sync failed"),
    });
  }

  start(): void {
    const { store } = this.#options;
    const sources = (): SourceObject[] => [...store.head.all(Source)];
    this.#endWatches = [
      store.durable.watch(Source, (changes) => {
        for (const { key } of changes) {
          const following = this.#followers.get(key);
          if (following && following.version === versionOf(this.#find(key))) continue;
          following?.follower.end();
          this.#queue.add(key);
        }
      }),
      store.durable.watch(Suspensions, (changes) => {
        for (const { before, after } of changes) {
          const { kind, name } = ((before ?? after) as Suspension).object;
          if (kind !== Source.kind) continue;
          // A commit that is being read must not land after the suspension has been confirmed.
          this.#followAnew(name);
        }
      }),
      store.durable.watch(Secret, (changes) => {
        const changed = new Set(changes.map(({ key }) => key));
        for (const source of sources())
          if (referencesOf(source).some((secret) => changed.has(keyOf(secret)))) this.#queue.add(source.metadata.name);
      }),
      store.durable.watch(SourceFiles, (changes) => {
        for (const { after } of changes as Change<SourceFile>[])
          if (after && isStale(after)) this.#followAnew(after.metadata.namespace);
        // The commit may have let go of what another source waits for.
        for (const { metadata } of store.head.all(SourceClaims)) this.#queue.add(metadata.name);
      }),
    ];
    const followAfresh = (): void => {
      this.#endFollowers();
      for (const name of this.#followers.keys()) this.#queue.add(name);
      for (const { metadata } of sources()) this.#queue.add(metadata.name);
    };
    // What a follower remembers may rest on a write that was lost.
    store.onReload(followAfresh);
    followAfresh();
  }

  /** Resolves when a look that began after this call has been judged, and its outcome is durable. */
  syncNow(name: string): Promise<void> {
    if (this.#stopped) return Promise.reject(this.#stopping);
    return new Promise((resolve, reject) => this.#await(name, [{ resolve, reject }]));
  }

  /** Lets the held commit through, if `digest` names the hold that stands now. The approval survives a restart. */
  async approve(name: string, digest: string, { by, breakFreeze }: Approval): Promise<void> {
    const { store, environment } = this.#options;
    const source = this.#find(name);
    if (!source) throw notFound(name);
    const { hold } = source.status;
    if (!hold) throw new ApiError("Conflict", `Source ${name} holds no commit`);
    const outdated = new ApiError("Conflict", `what Source ${name} holds has changed; review it again`);
    if (hold.digest !== digest) throw outdated;
    if (hold.freeze && !breakFreeze)
      throw new ApiError("Conflict", `Source ${name} is frozen; in an emergency, approve with --break-freeze`);
    store.write((draft) => {
      draft.put(withStatus(source, { hold: { ...hold, approved: true, approvedBy: by } }));
      const message = `${shortHash(hold.revision)} is approved by ${by}${hold.freeze ? ", in spite of the freeze" : ""}`;
      recordEvent(draft, environment.clock, source, normal("Approved", message));
    });
    await this.syncNow(name);
    const now = this.#find(name)?.status;
    if (now?.revision !== hold.revision && !now?.hold?.approved) throw outdated;
  }

  /** What would come of a commit. A `blind` caller learns nothing of sensitive values. */
  plan(name: string, proposal: ProposedCommit, blind: boolean): Promise<ProposalAnswer> {
    return planProposal(this.#options, name, proposal, blind);
  }

  /** The line at which a Source declares the object or its parent, if its file can be read. */
  async lineOf(object: Resource): Promise<number | undefined> {
    const { owner, namespace } = object.metadata;
    const parent = owner?.type === "parent" && this.#options.store.glance.get(owner, keyOf({ ...owner, namespace }));
    if (parent) return this.lineOf(parent as Resource);
    const source = owner?.type === "source" ? this.#find(owner.name) : undefined;
    const file = fileOf(this.#options.store.glance, owner, refOf(object));
    if (!source || !file) return undefined;
    return this.#followers.get(source.metadata.name)?.follower.lineOf(source, file, refOf(object));
  }

  /** Pins a commit that has been in force, the previous one unless named, and resolves once it has been judged. */
  async rollback(name: string, { revision: prefix, by }: { revision?: string; by: string }): Promise<void> {
    const { store, environment } = this.#options;
    const source = this.#find(name);
    if (!source) throw notFound(name);
    if (source.spec.url === undefined)
      throw new ApiError("Conflict", `Source ${name} is a plain folder, which keeps no earlier revisions`);
    const { revision, path, judgedAt: since } = rollbackTarget(store.head, name, source.status.revision, prefix);
    store.write((draft) => beginRollback(draft, environment.clock, source, { revision, path, since, by }));
    // A commit that is being read must not land after this.
    this.#followAnew(name);
    await this.syncNow(name);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    for (const endWatch of this.#endWatches) endWatch();
    this.#queue.stop();
    this.#endFollowers();
    await this.#queue.idle();
    for (const waiter of [...this.#waiters.values()].flat()) waiter.reject(this.#stopping);
    await Promise.all(Array.from(this.#followers.values(), ({ follower }) => follower.close()));
  }

  #find(name: string): SourceObject | undefined {
    const source = this.#options.store.head.get(Source, name);
    return source?.metadata.deletionTimestamp ? undefined : source;
  }

  #followAnew(name: string): void {
    this.#followers.get(name)?.follower.end();
    this.#queue.add(name);
  }

  #endFollowers(): void {
    for (const { follower } of this.#followers.values()) follower.end();
  }

  #await(name: string, waiters: Waiter[]): void {
    this.#waiters.set(name, [...(this.#waiters.get(name) ?? []), ...waiters]);
    this.#queue.add(name);
  }

  async #serve(name: string): Promise<void> {
    const waiters = this.#waiters.get(name) ?? [];
    this.#waiters.delete(name);
    try {
      const result = await this.#look(name);
      if (result === "cut short") this.#await(name, waiters);
      else for (const { resolve, reject } of waiters) result === "gone" ? reject(notFound(name)) : resolve();
    } catch (error) {
      for (const { reject } of waiters) reject(error);
      throw error;
    }
  }

  async #look(name: string): Promise<"judged" | "cut short" | "gone"> {
    const previous = this.#followers.get(name);
    if (previous && (previous.follower.ended || previous.version !== versionOf(this.#find(name)))) {
      this.#followers.delete(name);
      await previous.follower.close();
      if (!this.#find(name)) await rm(path.join(this.#options.folder, name), { recursive: true, force: true });
      return "cut short";
    }
    const source = this.#find(name);
    if (!source) return "gone";
    // A rollback is wanted most during an incident, when the source may well be suspended.
    if (!source.status.rollback && isSourcePaused(this.#options.store.head, name)) return "judged";
    const follower = previous?.follower ?? new Follower(source, this.#options, () => this.#queue.add(name));
    this.#followers.set(name, { version: versionOf(source), follower });
    const delayMs = await follower.look(source);
    this.#queue.addAfter(name, delayMs);
    return follower.ended ? "cut short" : "judged";
  }
}
