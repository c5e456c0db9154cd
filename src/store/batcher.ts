// Gathers the head's changes into batches and has them stored, one at a time and in order.
import { type Clock, forEachSliced } from "../runtime/clock.ts";
import { encodeRow } from "./codec.ts";
import type { Batch } from "./database.ts";
import type { Keyring } from "./keyring.ts";
import type { Writable } from "./state.ts";
import type { Change } from "./view.ts";

/** How long writes that no caller waits for may gather. Of a row that is written again meanwhile, one version is stored. */
const LINGER_MS = 100;
/** With this many changes gathered, those that can wait do. Running ahead of the database would only fill the memory. */
const FULL_BATCH = 5000;

interface Waiter {
  revision: number;
  resolve(): void;
  reject(error: Error): void;
}

export interface Destination {
  keyring: Keyring;
  /** Whether other servers follow, which need the revision of each row. */
  isFollowed(): boolean;
  append(batch: Batch): Promise<void>;
  onStored(changes: Change[], revision: number): void;
  /** No further batch is begun until it resolves. */
  onFailure(error: unknown, changes: Change[], revision: number): Promise<void>;
}

export class Batcher {
  readonly #clock: Clock;
  readonly #head: Writable;
  readonly #destination: Destination;
  readonly #pending: Change[] = [];
  readonly #waiters: Waiter[] = [];
  readonly #heldBack: Array<() => void> = [];
  #storing: Promise<void> | undefined;
  #hurried = false;
  #beingEncoded = 0;

  constructor(clock: Clock, head: Writable, destination: Destination) {
    this.#clock = clock;
    this.#head = head;
    this.#destination = destination;
    head.onWrite((changes) => {
      for (const change of changes) this.#pending.push(change);
      this.#storing ??= this.#storePending();
    });
  }

  /** Resolves when nothing is left to store. */
  get idle(): Promise<void> | undefined {
    return this.#storing;
  }

  /** Runs `task` once no long write is under way and the next batch has room. */
  whenFree(task: () => void): void {
    this.#head.whenFree(() =>
      this.#pending.length + this.#beingEncoded < FULL_BATCH ? task() : this.#heldBack.push(task),
    );
  }

  /** What has gathered waits for no more. */
  hurry(): void {
    this.#hurried ||= this.#pending.length > 0;
  }

  /** Revisions must be asked for in rising order. */
  whenStored(revision: number): Promise<void> {
    return new Promise((resolve, reject) => this.#waiters.push({ revision, resolve, reject }));
  }

  failWaiters(error: Error): void {
    for (const waiter of this.#waiters.splice(0)) waiter.reject(error);
  }

  dropPending(): void {
    this.#pending.length = 0;
    this.#release();
  }

  async #storePending(): Promise<void> {
    // The controllers that this write wakes ask for their turn first, so what they write shares its wait for the disk.
    await undefined;
    while (this.#pending.length > 0) {
      const changes = await this.#gather();
      const { revision } = changes.at(-1) as Change;
      try {
        const batch = await this.#encode(changes, revision);
        this.#release();
        await this.#destination.append(batch);
      } catch (error) {
        await this.#destination.onFailure(error, changes, revision);
        continue;
      }
      this.#destination.onStored(changes, revision);
      const served = this.#waiters.findLastIndex((waiter) => waiter.revision <= revision) + 1;
      for (const waiter of this.#waiters.splice(0, served)) waiter.resolve();
    }
    this.#storing = undefined;
  }

  /** The next batch is filled while the database works on this one. */
  #release(): void {
    this.#beingEncoded = 0;
    for (const task of this.#heldBack.splice(0)) this.#clock.soon(() => this.whenFree(task));
  }

  /** Waiting a turn lets other writers, and the controllers that these writes woke, share the batch. */
  #gather(): Promise<Change[]> {
    const clock = this.#clock;
    const deadline = clock.elapsed() + LINGER_MS;
    let gathered = this.#pending.length;
    return new Promise((resolve) => {
      const look = (): void => {
        const { length } = this.#pending;
        if (length > gathered && length < FULL_BATCH && !this.#hurried && clock.elapsed() < deadline) {
          gathered = length;
          return void clock.soon(() => this.#head.whenFree(look));
        }
        this.#hurried = false;
        this.#beingEncoded = length;
        resolve(this.#pending.splice(0));
      };
      clock.soon(() => this.#head.whenFree(look));
    });
  }

  async #encode(changes: Change[], revision: number): Promise<Batch> {
    const { keyring, isFollowed } = this.#destination;
    const latest = new Map<string, Map<string, Change>>();
    await forEachSliced(this.#clock, changes, (change) => {
      const ofKind = latest.get(change.kind);
      if (ofKind) ofKind.set(change.key, change);
      else latest.set(change.kind, new Map([[change.key, change]]));
    });
    const batch: Batch = { ids: [], bodies: [], revisions: isFollowed() ? [] : undefined, revision };
    const rows = ([] as Change[]).concat(...Array.from(latest.values(), (ofKind) => [...ofKind.values()]));
    await forEachSliced(this.#clock, rows, (change) => {
      batch.ids.push(`${change.kind}/${change.key}`);
      batch.bodies.push(change.after && encodeRow(change.after, keyring));
      batch.revisions?.push(change.revision);
    });
    return batch;
  }
}
