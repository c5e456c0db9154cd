// Empties each Alert's outbox at the pace that its service allows, and keeps its Ready condition. Nothing waits for it.
import { hash } from "node:crypto";
import { ApiError } from "../../src/resources/api.ts";
import { no, type Verdict, withReady, withStatus, yes } from "../../src/resources/conditions.ts";
import { conditionOf, type Resource } from "../../src/resources/object.ts";
import { Alert } from "../../src/resources/registry.ts";
import { doubledMs } from "../../src/runtime/backoff.ts";
import { sleep, timestamp } from "../../src/runtime/clock.ts";
import type { Environment } from "../../src/runtime/environment.ts";
import { messageOf } from "../../src/runtime/log.ts";
import { WorkQueue } from "../../src/runtime/work-queue.ts";
import { recordEvent, warning } from "../../src/store/events.ts";
import type { Store } from "../../src/store/store.ts";
import type { Draft } from "../../src/store/view.ts";
import type { Post } from "../post.ts";
import { type Outcome, outcomeOf, requestFor } from "./exchange.ts";
import { compose, type Message } from "./message.ts";
import { discharge, type Notice, noticesFor } from "./outbox.ts";
import { Pace } from "./pace.ts";
import { type AlertObject, credentialsIn, type Target, targetOf } from "./target.ts";

/** How long a notice waits for company, or for its trouble to pass; and how long a burst may hold a digest back. */
const GATHER_MS = { lasting: 800, over: 800, passing: 1500 };
const LONGEST_GATHER_MS = 5000;
const LONGEST_RETRY_MS = 30_000;
const REJECTED_RETRY_MS = 5 * 60_000;

const SEQUELS: Record<Exclude<Outcome["result"], "Delivered">, string> = {
  Failing: "drover keeps trying",
  Rejected: "check the URL; drover tries again every 5 minutes",
  Gone: "nothing more is sent until the URL is changed, or drover alert test succeeds",
  Unacceptable: "that message was dropped; check the format and the URL",
};

function gatherMs(notices: Notice[], now: number): number {
  const quietAt = Math.max(...notices.map(({ at, stage }) => at + GATHER_MS[stage]));
  const leftMs = Math.min(quietAt, Math.min(...notices.map(({ at }) => at)) + LONGEST_GATHER_MS) - now;
  // More than that means that the clock was set back.
  return leftMs > LONGEST_GATHER_MS ? 0 : leftMs;
}

export class Courier {
  readonly #environment: Environment;
  readonly #store: Store;
  readonly #post: Post;
  readonly #dashboardUrl: (() => string | undefined) | undefined;
  readonly #queue: WorkQueue<string>;
  readonly #pace = new Pace();
  readonly #setbacks = new Map<string, { version: string; failures: number; retryAt: number }>();
  readonly #stopping = new AbortController();

  constructor(environment: Environment, store: Store, post: Post, dashboardUrl?: () => string | undefined) {
    this.#dashboardUrl = dashboardUrl;
    this.#environment = environment;
    this.#store = store;
    this.#post = post;
    this.#queue = new WorkQueue(environment, {
      handle: (name) => this.#serve(name),
      onError: (alert, error) => environment.log.warn({ alert, cause: messageOf(error) }, "an alert is held up"),
    });
  }

  wake(name: string): void {
    this.#queue.add(name);
  }

  /** Sends a sample past the filters and the outbox. Rejects, with the cause, if the receiver does not take it. */
  async test(name: string, by: string): Promise<void> {
    const { clock, random } = this.#environment;
    const alert = this.#store.head.get(Alert, name);
    if (!alert) throw new ApiError("NotFound", `Alert ${name} was not found`);
    const target = targetOf(this.#store.head, alert);
    if (!("url" in target)) throw new ApiError("Conflict", `Alert ${name}: ${target.message}`);
    const waitMs = this.#pace.waitMs(target, clock.elapsed());
    if (waitMs > LONGEST_GATHER_MS)
      throw new ApiError("Conflict", `Alert ${name}: the receiver takes no more for ${Math.ceil(waitMs / 1000)} s`);
    await sleep(clock, Math.max(waitMs, 0));
    const news = {
      event: "Test" as const,
      object: { kind: Alert.kind, name },
      summary: "this is a sample from drover alert test",
      by,
      action: "nothing needs doing",
      since: timestamp(clock),
    };
    const { result, cause } = await this.#send(
      name,
      target,
      compose([{ stage: "lasting", news }], [], this.#dashboardUrl?.()),
      random.uuid(),
    );
    this.wake(name);
    await this.#store.flushed();
    if (result !== "Delivered") throw new ApiError("Conflict", `Alert ${name}: ${cause}`);
  }

  stop(): void {
    this.#queue.stop();
    this.#stopping.abort();
  }

  async #serve(name: string): Promise<void> {
    const { head } = this.#store;
    const { clock } = this.#environment;
    const alert: AlertObject | undefined = head.get(Alert, name);
    const notices = noticesFor(head, name);
    if (!alert) {
      this.#setbacks.delete(name);
      return this.#store.write((draft) => discharge(draft, notices));
    }
    const target = targetOf(head, alert);
    if (!("url" in target)) return this.#store.write((draft) => this.#judge(draft, name, target));
    if (alert.internal?.failedWith !== target.version)
      this.#store.write((draft) => this.#judge(draft, name, yes("Declared")));
    else if (conditionOf(alert, "Ready")?.reason === "Gone") return;
    if (notices.length === 0) return;

    const setback = this.#setbacks.get(name);
    const waitMs = Math.max(
      gatherMs(notices, clock.now()),
      this.#pace.waitMs(target, clock.elapsed()),
      setback?.version === target.version ? setback.retryAt - clock.elapsed() : 0,
    );
    if (waitMs > 0) return this.#queue.addAfter(name, waitMs);
    const versions = notices.map(({ metadata }) => metadata.resourceVersion).sort();
    const id = hash("sha256", [alert.metadata.uid, ...versions].join()).slice(0, 32);
    await this.#send(name, target, compose(notices, credentialsIn(head), this.#dashboardUrl?.()), id, notices);
    this.wake(name);
  }

  async #send(name: string, target: Target, message: Message, id: string, notices: Notice[] = []): Promise<Outcome> {
    const { clock } = this.#environment;
    this.#pace.spend(target, clock.elapsed());
    // Nobody hears of what a crash could still undo.
    await this.#store.flushed();
    const reply = await this.#post(requestFor(target, message, name, id, clock.now()), this.#stopping.signal);
    const outcome = outcomeOf(target, reply, clock.now());
    const { result, cause, pauseMs } = outcome;
    if (this.#stopping.signal.aborted && result !== "Delivered") return outcome;
    this.#pace.pause(target, clock.elapsed(), pauseMs);
    this.#planRetry(name, target, result);
    this.#store.write((draft) => {
      if (result === "Delivered" || result === "Unacceptable") discharge(draft, notices);
      if (result === "Delivered") this.#judge(draft, name, yes("Declared"), { lastSent: timestamp(clock) });
      else this.#judge(draft, name, no(result, `${cause}; ${SEQUELS[result]}`), { failedWith: target.version });
    });
    return outcome;
  }

  #planRetry(name: string, { version }: Target, result: Outcome["result"]): void {
    if (result !== "Failing" && result !== "Rejected") return void this.#setbacks.delete(name);
    const failures = this.#setbacks.get(name)?.failures ?? 0;
    const delayMs = result === "Rejected" ? REJECTED_RETRY_MS : doubledMs(1000, failures, LONGEST_RETRY_MS);
    this.#setbacks.set(name, { version, failures: failures + 1, retryAt: this.#environment.clock.elapsed() + delayMs });
  }

  #judge(draft: Draft, name: string, verdict: Verdict, last: { lastSent?: string; failedWith?: string } = {}): void {
    const { clock, log } = this.#environment;
    const alert: AlertObject | undefined = draft.get(Alert, name);
    if (!alert) return;
    const { lastSent = alert.status.lastSent, failedWith } = last;
    const judged = withReady(withStatus(alert, { lastSent }), verdict, clock);
    draft.put<AlertObject>({ ...judged, internal: failedWith ? { failedWith } : undefined });
    if (!failedWith || conditionOf(alert, "Ready")?.message === verdict.message) return;
    recordEvent(draft, clock, alert as Resource, warning("DeliveryFailed", verdict.message));
    log.warn({ alert: name, cause: verdict.message }, "an alert could not be delivered");
  }
}
