// Makes a server or a volume at most once. The client token follows from the id, so it needs no storing: any process
// that repeats the request, on any host, gets the first one's result.
import { hash } from "node:crypto";
import type { Collection } from "./collection.ts";
import { means } from "./errors.ts";
import type { Item } from "./model.ts";

interface Accepted {
  job_id?: string;
  serverIds?: string[];
  volume_ids?: string[];
}

export interface Launch<T> {
  /** Of the vm or disk. */
  id: string;
  route: string;
  body: object;
  what: string;
  matches(item: T): boolean;
  stageOf(item: T): "building" | "built" | "failed";
  /** Removes what a failed job has left. */
  clear(item: T): Promise<void>;
}

export class Launcher<T extends Item> {
  readonly #collection: Collection<T>;
  readonly #mark: string;
  /** By id, how many tokens are used up. After a restart each is tried again, which makes nothing. */
  readonly #spent = new Map<string, number>();

  constructor(collection: Collection<T>, mark: string) {
    this.#collection = collection;
    this.#mark = mark;
  }

  /** To be called once it is certain that there is none. */
  async launch(launch: Launch<T>): Promise<void> {
    const { id, matches } = launch;
    for (;;) {
      const spent = this.#spent.get(id) ?? 0;
      const outcome = await this.#attempt(launch, spent);
      if (outcome === "built") return void this.#spent.delete(id);
      // A refusal keeps its token. Were a later one under way, a restart would report the refusal beside it.
      if (!means(outcome, "noCapacity")) this.#spent.set(id, spent + 1);
      if (outcome instanceof Error) throw outcome;
      if ((await this.#collection.matching(matches)).length > 0) return;
    }
  }

  /** An error is returned if the job has failed, and thrown if it may yet succeed or was never started. */
  async #attempt(launch: Launch<T>, spent: number): Promise<"built" | "spent" | Error> {
    const { id, route, body, what, stageOf, clear } = launch;
    const collection = this.#collection;
    const digits = hash("sha256", `${this.#mark} ${route} ${id} ${spent}`);
    const token = digits.replace(/(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
    let accepted: Accepted;
    try {
      accepted = await collection.send<Accepted>({ route, body, token });
    } catch (error) {
      if (!means(error, "spentToken")) throw error;
      collection.doubt();
      return "spent";
    }
    const [cloudId] = accepted.serverIds ?? accepted.volume_ids ?? [];
    const job = collection.jobOf(accepted, what);
    let failure: Error | undefined;
    try {
      if (!cloudId || !job) throw new Error(`the cloud gave no id or no job for ${what}`);
      const hasEnded = async (item?: T): Promise<boolean> => {
        const stage = item && stageOf(item);
        if (stage === "built") return true;
        if (job.hasSucceeded && stage === "failed") return true;
        failure = await job.failure(stage === "building" ? undefined : (stage ?? "missing"));
        // The token may be that of one that has since been deleted. Its absence from a list does not prove that.
        if (job.hasSucceeded && !item) return !(await collection.exists(cloudId));
        return failure !== undefined;
      };
      const item = await collection.until(cloudId, hasEnded, what);
      if (item && stageOf(item) === "built") return "built";
    } catch (error) {
      collection.doubt();
      throw error;
    }
    if (!failure) return "spent";
    collection.outdate();
    for (const item of await collection.matching(launch.matches)) if (stageOf(item) === "failed") await clear(item);
    return failure;
  }
}
