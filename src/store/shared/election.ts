// One server's part in deciding who leads. It works in rounds, one at a time: a leader's round is a heartbeat, and a
// follower's catches up and, if the leader has gone or fallen silent, claims. The epoch alone keeps the store safe;
// time only decides how soon a leader is replaced.
import { ApiError } from "../../resources/api.ts";
import { doubledMs } from "../../runtime/backoff.ts";
import type { Environment } from "../../runtime/environment.ts";
import { messageOf } from "../../runtime/log.ts";
import type { Keyring } from "../keyring.ts";
import { Store } from "../store.ts";
import type { Address, Leader, SharedDatabase } from "./database.ts";
import { catchUp } from "./replica.ts";
import type { Term } from "./term.ts";

const ROUND_MS = 250;
const LONGEST_REST_MS = 2000;
/** After this long without a heartbeat a leader gets no more requests passed on, then stops acting, then is replaced. */
export const SILENCE_MS = { doubted: 1500, lease: 4000, replaced: 5000 };

/** Starts what only a leader does. Whatever it hands to `onEnd` is run in reverse order when the term is over. */
export type Duties = (term: Term, onEnd: (stop: () => unknown) => void) => Promise<void>;

export class Election {
  readonly store: Store;
  /** Where the others are to reach this server while it leads. */
  address: Address | undefined;
  readonly #environment: Environment;
  readonly #database: SharedDatabase;
  readonly #listeners = new Set<() => void>();
  #duties: Duties | undefined;
  /** Set while this server leads. */
  #term: Term | undefined;
  #lastEpoch: number | undefined;
  #leaseFrom = 0;
  #briefTerms = 0;
  #restsUntil = Number.NEGATIVE_INFINITY;
  /** The leader as last seen, and since when it has not beaten. */
  #seen: { leader: Leader; since: number } | undefined;
  #steppingDown: Promise<void> | undefined;
  #stopDuties: (() => Promise<void>) | undefined;
  #stoppingDuties: Promise<void> | undefined;
  #round: Promise<unknown> = Promise.resolve();
  #nextRound: Promise<void> | undefined;
  #cancelTimer = (): void => {};
  #failure: string | undefined;
  #stopped = false;

  /** Follows, and does not stand for election yet. Rejects if the database cannot be read, as with a wrong key. */
  static async join(environment: Environment, database: SharedDatabase, keyring: Keyring): Promise<Election> {
    const election = new Election(environment, database, keyring);
    try {
      await election.#follow();
    } catch (error) {
      await election.stop();
      throw error;
    }
    election.#roundLater();
    return election;
  }

  private constructor(environment: Environment, database: SharedDatabase, keyring: Keyring) {
    this.#environment = environment;
    this.#database = database;
    this.store = Store.following(environment, database, keyring);
    database.onNews(() => this.#seen && !this.#term && void this.refresh());
  }

  get leads(): boolean {
    return this.#term !== undefined;
  }

  /** Whether this server leads, and has no reason to doubt it. */
  get isSure(): boolean {
    return this.leads && this.#environment.clock.elapsed() - this.#leaseFrom < SILENCE_MS.doubted;
  }

  /** The other server that leads, while it shows signs of life. */
  get leader(): Leader | undefined {
    const { leader, since = 0 } = this.#seen ?? {};
    const isLively = leader?.present && this.#environment.clock.elapsed() - since < SILENCE_MS.doubted;
    return isLively && !this.#failure && leader.epoch !== this.#lastEpoch ? leader : undefined;
  }

  /** The newest epoch that this server knows of. */
  get epoch(): number | undefined {
    return this.#term?.epoch ?? this.#seen?.leader.epoch;
  }

  /** Why the last round failed, if it did. The store may then be out of date. */
  get failure(): string | undefined {
    return this.#failure;
  }

  /** Stands for election from now on, with these duties. Resolves after the first attempt. */
  stand(duties: Duties): Promise<void> {
    this.#duties = duties;
    return this.refresh();
  }

  /** Tells of the end of each round. Returns a function that stops that. */
  onRound(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves after a round that began after this call. Unless that failed, the store is up to date. */
  refresh(): Promise<void> {
    this.#nextRound ??= this.#round.then(() => {
      this.#round = this.#nextRound as Promise<void>;
      this.#nextRound = undefined;
      return this.#runRound();
    });
    return this.#nextRound;
  }

  /** A leader stores what it has taken, and its leaving tells the others to take over at once. */
  async stop(): Promise<void> {
    this.#duties = undefined;
    await (this.#stoppingDuties ?? this.#stopDuties?.());
    this.#stopped = true;
    this.#cancelTimer();
    await this.store.close();
  }

  #roundLater(): void {
    this.#cancelTimer();
    if (!this.#stopped) this.#cancelTimer = this.#environment.clock.after(ROUND_MS, () => void this.refresh());
  }

  async #runRound(): Promise<void> {
    if (this.#stopped) return;
    const { log } = this.#environment;
    const term = this.#term;
    try {
      await (term ? this.#beat(term) : this.#follow());
      if (this.#failure) log.info({}, "in step with the database again");
      this.#failure = undefined;
    } catch (error) {
      if (this.#stopped) return;
      const cause = messageOf(error);
      term?.end(cause);
      if (cause !== this.#failure) log.error({ cause }, "cannot keep up with the database; trying on");
      this.#failure = cause;
    }
    this.#roundLater();
    for (const listener of this.#listeners) listener();
  }

  async #beat(term: Term): Promise<void> {
    const sentAt = this.#environment.clock.elapsed();
    if (await this.#database.beat(term.epoch, this.address)) this.#leaseFrom = sentAt;
    else term.end("this server has lost its place as leader");
    // Whoever waits for this round counts on a store that is up to date.
    if (!this.#term) await this.#follow();
  }

  async #follow(): Promise<void> {
    const { clock } = this.#environment;
    await this.#steppingDown;
    const askedAt = clock.elapsed();
    const leader = await catchUp(clock, this.store, this.#database);
    const last = this.#seen;
    const isSilent = last?.leader.epoch === leader.epoch && last.leader.beats === leader.beats;
    this.#seen = { leader, since: isSilent ? last.since : clock.elapsed() };
    const hasGone = !leader.present || leader.epoch === this.#lastEpoch;
    const isVacant = hasGone || askedAt - this.#seen.since >= SILENCE_MS.replaced;
    if (isVacant && this.#duties && !this.#stoppingDuties && askedAt >= this.#restsUntil) await this.#claim(leader);
  }

  async #claim(leader: Leader): Promise<void> {
    const { clock } = this.#environment;
    const epoch = await this.#database.claim(leader);
    if (epoch === undefined) return;
    this.#lastEpoch = epoch;
    try {
      // The old leader may have stored more since the last look.
      await catchUp(clock, this.store, this.#database);
      this.#leaseFrom = clock.elapsed();
      const duties = (await this.#database.beat(epoch, this.address)) && this.#duties;
      if (duties) this.#begin(epoch, duties);
      else this.#database.resign();
    } catch (error) {
      this.#database.resign();
      throw error;
    }
  }

  #begin(epoch: number, duties: Duties): void {
    const { clock, log } = this.#environment;
    const begunAt = clock.elapsed();
    let refusal = new ApiError("ServiceUnavailable", "this server has stopped leading");
    const term: Term = {
      epoch,
      holds: () => {
        if (clock.elapsed() - this.#leaseFrom >= SILENCE_MS.lease) term.end("this server has missed its heartbeats");
        return this.#term === term;
      },
      confirm: async () => {
        await this.refresh();
        if (this.#term !== term) throw refusal;
      },
      end: (cause) => {
        if (this.#term !== term) return;
        log.warn({ epoch, cause }, "following");
        refusal = new ApiError("ServiceUnavailable", cause);
        this.#stepDown(refusal, clock.elapsed() - begunAt);
      },
    };
    const forgetListeners = this.store.scopeListeners();
    const stops: Array<() => unknown> = [];
    this.#term = term;
    this.store.lead(term);
    log.info({ epoch }, "leading");
    const started = duties(term, (stop) => stops.unshift(stop)).catch((error) => term.end(messageOf(error)));
    this.#stopDuties = async () => {
      await started;
      // All are told before any is waited for, so that none goes on behind one that is slow to stop.
      await Promise.allSettled(stops.splice(0).map(async (stop) => stop()));
      forgetListeners();
      this.#stopDuties = undefined;
      this.#stoppingDuties = undefined;
    };
  }

  /** A server whose terms keep ending early rests, which spares the database and gives another its turn. */
  #stepDown(refusal: ApiError, termMs: number): void {
    this.#briefTerms = termMs < SILENCE_MS.replaced ? this.#briefTerms + 1 : 0;
    const restMs = this.#briefTerms > 1 ? doubledMs(ROUND_MS, this.#briefTerms - 2, LONGEST_REST_MS) : 0;
    this.#restsUntil = this.#environment.clock.elapsed() + restMs;
    this.#term = undefined;
    this.#database.resign();
    this.#steppingDown = this.store.stepDown(refusal);
    this.#stoppingDuties = this.#stopDuties?.();
  }
}
