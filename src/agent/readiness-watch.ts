// Checks the guests that declare a readiness check, and speaks up only when an outcome changes.
import type { Driver } from "../drivers/driver.ts";
import type { ReadinessCheck, ReadinessReport } from "../resources/readiness.ts";
import { sameJson } from "../resources/same-json.ts";
import type { Environment } from "../runtime/environment.ts";
import { messageOf } from "../runtime/log.ts";
import { WorkQueue } from "../runtime/work-queue.ts";

const UNREADY_PERIOD_MS = 2000;

interface Watched {
  driver: Driver;
  bootId: string;
  check: ReadinessCheck;
  outcome?: ReadinessReport;
  failures: number;
}

export class ReadinessWatch {
  readonly #onChange: (vmId: string) => void;
  readonly #watched = new Map<string, Watched>();
  readonly #queue: WorkQueue<string>;

  constructor(environment: Environment, onChange: (vmId: string) => void) {
    this.#onChange = onChange;
    this.#queue = new WorkQueue(environment, { handle: (id) => this.#check(id), onError() {} });
  }

  /** The outcome so far of this check on this boot. Any other check of the vm ends. */
  follow(driver: Driver, id: string, bootId?: string, check?: ReadinessCheck): ReadinessReport | undefined {
    if (bootId === undefined || !check) return void this.#watched.delete(id);
    const old = this.#watched.get(id);
    if (old?.bootId === bootId && sameJson(old.check, check)) return old.outcome;
    this.#watched.set(id, { driver, bootId, check, failures: 0 });
    this.#queue.add(id);
    return undefined;
  }

  stop(): void {
    this.#queue.stop();
  }

  async #check(id: string): Promise<void> {
    const watched = this.#watched.get(id);
    if (!watched) return;
    const { driver, check, outcome: before } = watched;
    const problem = await driver.checkReadiness(id, check).then(() => undefined, messageOf);
    if (this.#watched.get(id) !== watched) return;
    watched.failures = problem === undefined ? 0 : watched.failures + 1;
    const isForgiven = before && before.problem === undefined && watched.failures < check.failureThreshold;
    if (!isForgiven && !(before && before.problem === problem)) {
      watched.outcome = { problem };
      this.#onChange(id);
    }
    const passes = watched.outcome?.problem === undefined;
    this.#queue.addAfter(id, passes ? check.period : Math.min(check.period, UNREADY_PERIOD_MS));
  }
}
