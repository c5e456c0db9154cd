// State is in memory; the database is its log. Writes gather on the head and are stored a batch at a time.
import { ApiError } from "../resources/api.ts";
import type { Row } from "../resources/records.ts";
import { type Clock, forEachSliced, sleep } from "../runtime/clock.ts";
import type { Environment } from "../runtime/environment.ts";
import { messageOf } from "../runtime/log.ts";
import { timeAppend } from "./append-times.ts";
import { decodeRow, encodeRow, type Keys, ringOf } from "./codec.ts";
import type { Batch, Contents, Database } from "./database.ts";
import { DurableState } from "./durable.ts";
import type { Keyring } from "./keyring.ts";
import type { Term } from "./shared/term.ts";
import { type ChangeListener, type LongWrite, State, type Writable } from "./state.ts";
import type { Change, Draft, View } from "./view.ts";

const RELOAD_DELAY_MS = 1000;
/** How long writes that no caller waits for may gather. Of a row that is written again meanwhile, one version is stored. */
const LINGER_MS = 100;
/** With this many changes gathered, those that can wait do. Running ahead of the database would only fill the memory. */
const FULL_BATCH = 5000;
/** No database takes an append under it. */
const NO_EPOCH = -1;

interface Waiter {
  revision: number;
  resolve(): void;
  reject(error: Error): void;
}

type Loaded = Omit<Contents, "bodies"> & { rows: Row[] };

async function loadRows(database: Database, key: Keys): Promise<Loaded> {
  const rows: Row[] = [];
  const take = (bodies: string[]): void => {
    for (const body of bodies) rows.push(decodeRow(body, key));
  };
  const { bodies, revision, epoch } = await database.load(take);
  take(bodies);
  return { rows, revision, epoch };
}

export class Store implements Writable {
  /** For readers and watchers. */
  readonly durable: DurableState;
  readonly #environment: Environment;
  readonly #database: Database;
  readonly #key: Keys;
  readonly #state = new State();
  readonly #reloadListeners: Array<() => void> = [];
  #epoch: number;
  readonly #pending: Change[] = [];
  #waiters: Waiter[] = [];
  #storing: Promise<void> | undefined;
  /** Set from a failed append until the head has been reloaded, and after closing. */
  #refusal: ApiError | undefined;
  #closed = false;
  /** On a shared database: the last term for which this server has led. */
  #term: Term | undefined;
  #hurried = false;
  #beingEncoded = 0;
  readonly #heldBack: Array<() => void> = [];

  static async open(environment: Environment, database: Database, key: Keys): Promise<Store> {
    try {
      return new Store(environment, database, key, await loadRows(database, key));
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  /** An empty copy of a shared database, which takes writes only between `lead` and `stepDown`. */
  static following(environment: Environment, database: Database, key: Keys): Store {
    const store = new Store(environment, database, key, { rows: [], revision: 0, epoch: NO_EPOCH });
    store.#refusal = new ApiError("ServiceUnavailable", "this server does not lead");
    return store;
  }

  private constructor(environment: Environment, database: Database, key: Keys, { rows, revision, epoch }: Loaded) {
    this.#environment = environment;
    this.#database = database;
    this.#key = key;
    this.#epoch = epoch;
    this.#state.reset(rows, revision);
    this.durable = new DurableState(rows, revision);
    this.#state.onWrite((changes) => {
      for (const change of changes) this.#pending.push(change);
      this.#storing ??= this.#storePending();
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

  get keyring(): Keyring {
    return ringOf(this.#key);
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
    this.#state.whenFree(() =>
      this.#pending.length + this.#beingEncoded < FULL_BATCH ? task() : this.#heldBack.push(task),
    );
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
    this.#hurried ||= this.#pending.length > 0;
    return this.flushedInTime();
  }

  /** The same, for a caller that would rather let a burst of writes share one batch. */
  flushedInTime(): Promise<void> {
    if (this.#refusal) return Promise.reject(this.#refusal);
    const revision = this.#state.finishedRevision;
    if (revision === this.durable.revision) return this.#term?.confirm() ?? Promise.resolve();
    return new Promise((resolve, reject) => this.#waiters.push({ revision, resolve, reject }));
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
    for (const waiter of this.#waiters.splice(0)) waiter.reject(refusal);
    this.#state.finishLongWrite();
    await this.#storing;
    this.#dropPending();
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
    await this.#storing;
    await this.#database.close();
  }

  async #storePending(): Promise<void> {
    while (this.#pending.length > 0) {
      const changes = await this.#gather();
      const { revision } = changes.at(-1) as Change;
      try {
        const batch = await this.#encode(changes, revision);
        this.#release();
        await timeAppend(this.#environment.clock, () => this.#database.append(batch, this.#epoch));
      } catch (error) {
        await this.#recover(error, changes, revision);
        continue;
      }
      this.durable.publish(changes, revision);
      const served = this.#waiters.findLastIndex((waiter) => waiter.revision <= revision) + 1;
      for (const waiter of this.#waiters.splice(0, served)) waiter.resolve();
    }
    this.#storing = undefined;
  }

  /** The next batch is filled while the database works on this one. */
  #release(): void {
    this.#beingEncoded = 0;
    for (const task of this.#heldBack.splice(0)) this.#environment.clock.soon(() => this.whenFree(task));
  }

  #dropPending(): void {
    this.#pending.length = 0;
    this.#release();
  }

  /** Waiting a turn lets other writers, and the controllers that these writes woke, share the batch. */
  #gather(): Promise<Change[]> {
    const { clock } = this.#environment;
    const deadline = clock.elapsed() + LINGER_MS;
    let gathered = this.#pending.length;
    return new Promise((resolve) => {
      const look = (): void => {
        const { length } = this.#pending;
        if (length > gathered && length < FULL_BATCH && !this.#hurried && clock.elapsed() < deadline) {
          gathered = length;
          return void clock.soon(() => this.#state.whenFree(look));
        }
        this.#hurried = false;
        this.#beingEncoded = length;
        resolve(this.#pending.splice(0));
      };
      clock.soon(() => this.#state.whenFree(look));
    });
  }

  async #encode(changes: Change[], revision: number): Promise<Batch> {
    const { clock } = this.#environment;
    const latest = new Map<string, Change>();
    await forEachSliced(clock, changes, (change) => latest.set(`${change.kind}/${change.key}`, change));
    const bodies: Batch["bodies"] = [];
    await forEachSliced(clock, latest.values(), ({ after }) => bodies.push(after && encodeRow(after, this.#key)));
    const revisions = this.#term && Array.from(latest.values(), (change) => change.revision);
    return { ids: [...latest.keys()], bodies, revisions, revision };
  }

  /** Later writes may rest on the failed ones, so they all fail, and the head goes back to what was stored. */
  async #recover(error: unknown, inDoubt: Change[], revisionInDoubt: number): Promise<void> {
    this.#state.finishLongWrite();
    if (this.#term) {
      // Another server may lead by now. The log will tell whether the batch went through.
      this.#dropPending();
      return this.#term.end(`the write could not be stored: ${messageOf(error)}`);
    }
    const { clock, log } = this.#environment;
    log.error({ cause: messageOf(error) }, "a write could not be stored; refusing writes until the store is reloaded");
    this.#refusal = new ApiError("ServiceUnavailable", `the write could not be stored: ${messageOf(error)}`);
    this.#dropPending();
    for (const waiter of this.#waiters.splice(0)) waiter.reject(this.#refusal);
    while (!this.#closed) {
      await sleep(clock, RELOAD_DELAY_MS);
      try {
        const { rows, revision, epoch } = await loadRows(this.#database, this.#key);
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
