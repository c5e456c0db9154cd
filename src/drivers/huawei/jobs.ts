// Slow calls answer with a job. Its result shows in the shared lists, so a job is read only to learn why it has none.
import { doubledMs } from "../../runtime/backoff.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { Client, Service } from "./client.ts";
import { type CloudError, meaningOf } from "./errors.ts";
import { LIST_LAG_MS } from "./listing.ts";

const FIRST_LOOK_MS = 60_000;
const LONGEST_PAUSE_MS = 5 * 60_000;

interface JobState {
  status: "INIT" | "RUNNING" | "SUCCESS" | "FAIL";
  error_code?: string | null;
  fail_reason?: string | null;
  entities?: { sub_jobs?: JobState[] };
}

export class Job {
  hasSucceeded = false;
  readonly #read: () => Promise<CloudError | undefined>;
  readonly #clock: Clock;
  readonly #startedAt: number;
  #looks = 0;
  #dueAt: number;

  /** `what` is what the job is for, such as "making the server". */
  constructor(client: Client, clock: Clock, service: Service, id: string, what: string) {
    this.#clock = clock;
    this.#startedAt = clock.elapsed();
    this.#dueAt = this.#startedAt + FIRST_LOOK_MS;
    this.#read = async () => {
      const job = await client.call<JobState>({ service, route: "GET /v1/{p}/jobs/{id}", ids: [id] });
      this.hasSucceeded = job.status === "SUCCESS";
      if (job.status !== "FAIL") return undefined;
      const cause = job.entities?.sub_jobs?.find(({ status, error_code }) => status === "FAIL" && error_code) ?? job;
      const complaint = { code: cause.error_code ?? undefined, message: cause.fail_reason ?? undefined };
      const meaning = meaningOf(complaint.code, 400) === "noCapacity" ? "noCapacity" : "rejected";
      return client.failure(meaning, `job ${id} failed at ${what}`, complaint, job);
    };
  }

  /** Why the job has failed, if it is known to have. It asks less and less often, but sooner if what it makes gives a `sign`. */
  async failure(sign?: "failed" | "missing"): Promise<CloudError | undefined> {
    const isOverdue = sign === "missing" && this.#looks === 0 && this.#clock.elapsed() > this.#startedAt + LIST_LAG_MS;
    if (sign !== "failed" && !isOverdue && this.#clock.elapsed() < this.#dueAt) return undefined;
    this.#dueAt = this.#clock.elapsed() + doubledMs(FIRST_LOOK_MS, this.#looks++, LONGEST_PAUSE_MS);
    return this.#read();
  }
}
