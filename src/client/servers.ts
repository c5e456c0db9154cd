// Chooses among servers that share a store. With only one, there is nothing to choose and nothing is asked.
import { setTimeout as sleep } from "node:timers/promises";

/** A server that has answered this lately is used without asking first. */
const TRUSTED_MS = 1000;
/** How long a server has to itself before the next is asked too. */
const HEAD_START_MS = 200;
const CHECK_EVERY_MS = 1000;

/** Resolves to whether the server is ready. Rejects if it does not answer within some seconds. */
export type Probe = (url: string, needless?: AbortSignal) => Promise<boolean>;

export interface UnderWay {
  url: string;
  /** Only a read is given up because its server is not ready: a write is answered all the same. */
  isRead: boolean;
  giveUp(cause: Error): void;
}

export class Servers {
  readonly #given: string[];
  readonly #probe: Probe;
  readonly #underWay = new Set<UnderWay>();
  /** The one in use comes first. */
  #urls: string[];
  #answeredAt = Number.NEGATIVE_INFINITY;
  #choosing: Promise<string> | undefined;
  #checking = false;

  constructor(urls: string[], probe: Probe) {
    this.#given = urls;
    this.#urls = urls;
    this.#probe = probe;
  }

  get count(): number {
    return this.#urls.length;
  }

  /** Takes these in place of those learnt before. */
  learn(urls: string[]): void {
    const all = new Set([...this.#given, ...urls]);
    this.#urls = [...new Set([...this.#urls.filter((url) => all.has(url)), ...all])];
  }

  /** A frozen server takes connections, so one has to answer before it is trusted with a request. */
  choose(): string | Promise<string> {
    if (this.count === 1 || performance.now() - this.#answeredAt < TRUSTED_MS) return this.#urls[0] as string;
    this.#choosing ??= this.#firstReady().finally(() => {
      this.#choosing = undefined;
    });
    return this.#choosing;
  }

  answered(url: string): void {
    if (url === this.#urls[0]) this.#answeredAt = performance.now();
  }

  failed(url: string): void {
    if (url === this.#urls[0]) this.#answeredAt = Number.NEGATIVE_INFINITY;
    this.#urls = this.#urls.toSorted((one, other) => Number(one === url) - Number(other === url));
  }

  /** A request may rightly take for ever, so its server is checked instead. Returns a function that ends that. */
  guard(request: UnderWay): () => void {
    this.#underWay.add(request);
    if (!this.#checking && this.count > 1) void this.#check();
    return () => this.#underWay.delete(request);
  }

  async #firstReady(): Promise<string> {
    const decided = new AbortController();
    let unready: string | undefined;
    let turn: Promise<unknown> = Promise.resolve();
    const answers = this.#urls.map((url) => {
      const asked = turn.then(() => decided.signal.throwIfAborted());
      const answer = asked.then(async () => {
        if (await this.#probe(url, decided.signal)) return url;
        unready ??= url;
        throw new Error("it is not ready");
      });
      const headStart = asked.then(() => sleep(HEAD_START_MS, undefined, { signal: decided.signal }));
      turn = Promise.race([answer.then(() => headStart), headStart]).catch(() => {});
      return answer;
    });
    try {
      const url = await Promise.any(answers);
      this.#urls = [url, ...this.#urls.filter((other) => other !== url)];
      this.answered(url);
      return url;
    } catch (error) {
      // Its own answer says best what is wrong.
      if (unready) return unready;
      const errors: Error[] = (error as AggregateError).errors;
      throw new Error(errors.map(({ message }) => message).join("; "), { cause: errors[0]?.cause });
    } finally {
      decided.abort();
    }
  }

  async #check(): Promise<void> {
    this.#checking = true;
    while (this.#underWay.size > 0) {
      await sleep(CHECK_EVERY_MS, undefined, { ref: false });
      for (const url of new Set(Array.from(this.#underWay, (request) => request.url))) {
        const outcome = await this.#probe(url).catch((error: Error) => error);
        if (outcome === true) continue;
        this.failed(url);
        for (const request of this.#underWay)
          if (request.url === url && (outcome || request.isRead))
            request.giveUp(outcome || new Error("it is not ready"));
      }
    }
    this.#checking = false;
  }
}
