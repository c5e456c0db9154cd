// State is in memory; the database is its log. Writes gather on the head and are stored a batch at a time.
import { ApiError } from "../resources/api.ts";
import type { Row } from "../resources/records.ts";
import { type Clock, sleep } from "../runtime/clock.ts";
import type { Environment } from "../runtime/environment.ts";
import { messageOf } from "../runtime/log.ts";
import { timeAppend } from "./append-times.ts";
import { Batcher } from "./batcher.ts";
import { decodeRow } from "./codec.ts";
import type { Contents, Database } from "./database.ts";
import { DurableState } from "./durable.ts";
import type { Keyring } from "./keyring.ts";
import type { LongWrite } from "./long-write.ts";
import type { Term } from "./shared/term.ts";
import { type ChangeListener, State, type Writable } from "./state.ts";
import type { Change, Draft, View } from "./view.ts";

const RELOAD_DELAY_MS = 1000;
/** No database takes an append under it. */
const NO_EPOCH = -1;

type Loaded = Omit<Contents, "bodies"> & { rows: Row[] };

async function loadRows(database: Database, keyring: Keyring): Promise<Loaded> {
  const rows: Row[] = [];
  const take = (bodies: string[]): void => {
    for (const body of bodies) rows.push(decodeRow(body, keyring));
  };
  const { bodies, revision, epoch } = await database.load(take);
  take(bodies);
  return { rows, revision, epoch };
}

export class Store implements Writable {
  /** For readers and watchers. */
  readonly durable: DurableState;
  readonly keyring: Keyring;
  readonly #environment: Environment;
  readonly #database: Database;
  readonly #state = new State();
  readonly #reloadListeners: Array<() => void> = [];
  #epoch: number;
  readonly #batcher: Batcher;
  /** Set from a failed append until the head has been reloaded, and after closing. */
  #refusal: ApiError | undefined;
  #closed = false;
  /** On a shared database: the last term for which this server has led. */
  #term: Term | undefined;

  static async open(environment: Environment, database: Database, keyring: Keyring): Promise<Store> {
    try {
      return new Store(environment, database, keyring, await loadRows(database, keyring));
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  /** An empty copy of a shared database, which takes writes only between `lead` and `stepDown`. */
  static following(environment: Environment, database: Database, keyring: Keyring): Store {
    const store = new Store(environment, database, keyring, { rows: [], revision: 0, epoch: NO_EPOCH });
    store.#refusal = new ApiError("ServiceUnavailable", "this server does not lead");
    return store;
  }

  private constructor(
    environment: Environment,
    database: Database,
    keyring: Keyring,
    { rows, revision, epoch }: Loaded,
  ) {
    this.#environment = environment;
    this.#database = database;
    this.keyring = keyring;
    this.#epoch = epoch;
    this.#state.reset(rows, revision);
    this.durable = new DurableState(rows, revision);
    this.#batcher = new Batcher(environment.clock, this.#state, {
      keyring,
      isFollowed: () => this.#term !== undefined,
      append: (batch) => timeAppend(environment.clock, () => database.append(batch, this.#epoch)),
      onStored: (changes, stored) => this.durable.publish(changes, stored),
      onFailure: (...failure) => this.#recover(...failure),
    });
  }

  /** For writers and controllers. It includes writes that are not yet durable. */
  get head(): View {
    return this.#state.head;
  }

  /** The head even halfway through a long write, for a read that must not wait and that no write will rest on. */
  get glance(): View {
    return this.#state;
  }

  /** Rids the database of what its rows once held. */
  async scrub(): Promise<void> {
    await this.#database.scrub?.();
  }

  get epoch(): number {
    return this.#epoch;
  }

  /** Whether writes are being taken. */
  get writable(): boolean {
    return this.#refusal === undefined;
  }

  write<T>(write: (draft: Draft) => T): T {
    if (this.#refusal) throw this.#refusal;
    return this.#state.write(write);
  }

  async writeLong<T>(clock: Clock, write: LongWrite<T>): Promise<T> {
    if (this.#refusal) throw this.#refusal;
    return this.#state.writeLong(clock, write);
  }

  whenFree(task: () => void): void {
    this.#batcher.whenFree(task);
  }

  onWrite(listener: ChangeListener): void {
    this.#state.onWrite(listener);
  }

  /** Tells when the head has been put back to what the database holds, after a failed append. */
  onReload(listener: () => void): void {
    this.#reloadListeners.push(listener);
  }

  /** Resolves once all that is on the head now is durable. Call it right after the write, with no await between. */
  flushed(): Promise<void> {
    this.#batcher.hurry();
    return this.flushedInTime();
  }

  /** The same, for a caller that would rather let a burst of writes share one batch. */
  flushedInTime(): Promise<void> {
    if (this.#refusal) return Promise.reject(this.#refusal);
    const revision = this.#state.finishedRevision;
    if (revision === this.durable.revision) return this.#term?.confirm() ?? Promise.resolve();
    return this.#batcher.whenStored(revision);
  }

  /** Writes at once, and resolves to the result when it is durable. */
  async writeDurably<T>(write: (draft: Draft) => T): Promise<T> {
    const result = this.write(write);
    await this.flushed();
    return result;
  }

  /** Reads the head, with its indexes, and resolves to the result once all that it saw is durable. */
  readDurably<T>(read: (view: View) => T): Promise<T> {
    return new Promise((resolve) => this.#state.whenFree(() => resolve(this.#readNow(read))));
  }

  async #readNow<T>(read: (view: View) => T): Promise<T> {
    const result = read(this.head);
    await this.flushed();
    return result;
  }

  /** An overlay on the head whose writes go nowhere. */
  fork(): Writable {
    return new State(this.#state.head as State);
  }

  /** Takes in what another server has stored. `ordered` has the same changes by revision. */
  absorb(changes: readonly Change[], ordered: readonly Change[], revision: number): void {
    this.#state.absorb(changes, revision);
    this.durable.publish(ordered, revision);
  }

  lead(term: Term): void {
    this.#term = term;
    this.#epoch = term.epoch;
    if (!this.#closed) this.#refusal = undefined;
  }

  /** Fails all that is not durable yet, and resolves once the head is rid of it. */
  async stepDown(refusal: ApiError): Promise<void> {
    this.#refusal = refusal;
    this.#epoch = NO_EPOCH;
    this.#batcher.failWaiters(refusal);
    this.#state.finishLongWrite();
    await this.#batcher.idle;
    this.#batcher.dropPending();
    if (this.#state.revision !== this.durable.revision)
      this.#state.reset(this.durable.everything(), this.durable.revision);
  }

  /** Returns a function that removes every listener of writes and reloads that is added from now on. */
  scopeListeners(): () => void {
    const [reloads, forgetWriteListeners] = [this.#reloadListeners.length, this.#state.scopeListeners()];
    return () => {
      this.#reloadListeners.length = reloads;
      forgetWriteListeners();
    };
  }

  async close(): Promise<void> {
    this.#state.finishLongWrite();
    this.#closed = true;
    this.#refusal ??= new ApiError("ServiceUnavailable", "the server is shutting down");
    await this.#batcher.idle;
    await this.#database.close();
  }

  /** Later writes may rest on the failed ones, so they all fail, and the head goes back to what was stored. */
  async #recover(error: unknown, inDoubt: Change[], revisionInDoubt: number): Promise<void> {
    this.#state.finishLongWrite();
    if (this.#term) {
      // Another server may lead by now. The log will tell whether the batch went through.
      this.#batcher.dropPending();
      return this.#term.end(`the write could not be stored: ${messageOf(error)}`);
    }
    const { clock, log } = this.#environment;
    log.error({ cause: messageOf(error) }, "a write could not be stored; refusing writes until the store is reloaded");
    this.#refusal = new ApiError("ServiceUnavailable", `the write could not be stored: ${messageOf(error)}`);
    this.#batcher.dropPending();
    this.#batcher.failWaiters(this.#refusal);
    while (!this.#closed) {
      await sleep(clock, RELOAD_DELAY_MS);
      try {
        const { rows, revision, epoch } = await loadRows(this.#database, this.keyring);
        this.#state.reset(rows, revision);
        this.#epoch = epoch;
        // An append that reported failure may have gone through all the same.
        if (revision === revisionInDoubt) this.durable.publish(inDoubt, revision);
      } catch (cause) {
        log.error({ cause: messageOf(cause) }, "the store could not be reloaded");
        continue;
      }
      if (this.#closed) return;
      this.#refusal = undefined;
      for (const listener of this.#reloadListeners) listener();
      return;
    }
  }
}
