// Wakes the topics and the courier. Without an Alert it does nothing, and an ordinary machine never wakes it.
import { specOf } from "../../src/resources/kind.ts";
import type { Resource } from "../../src/resources/object.ts";
import { Alert, Secret } from "../../src/resources/registry.ts";
import type { Environment } from "../../src/runtime/environment.ts";
import { messageOf } from "../../src/runtime/log.ts";
import { WorkQueue } from "../../src/runtime/work-queue.ts";
import type { Store } from "../../src/store/store.ts";
import type { Change } from "../../src/store/view.ts";
import { post as httpPost, type Post } from "../post.ts";
import { Courier } from "./courier.ts";
import { Episodes, review } from "./episodes.ts";
import { type Notice, Notices } from "./outbox.ts";
import type { Topic } from "./topic.ts";
import { driftTopic } from "./topics/drift.ts";
import { evictionTopic } from "./topics/eviction.ts";
import { pendingTopic } from "./topics/pending.ts";
import { poolTopic } from "./topics/pools.ts";
import { commitTopic, outageTopic } from "./topics/sources.ts";

const TOPICS = [driftTopic, commitTopic, outageTopic, poolTopic, evictionTopic, pendingTopic];

export class Alerter {
  readonly #environment: Environment;
  readonly #store: Store;
  readonly #courier: Courier;
  /** Holds `TOPIC KEY`, or a topic's name alone to go through all its keys. */
  readonly #queue: WorkQueue<string>;
  readonly #watches = new Map<string, Array<(change: Change) => void>>();
  /** The topics that have a timer set to go through their keys. */
  readonly #forewarned = new Set<Topic>();

  constructor(environment: Environment, store: Store, post: Post = httpPost, dashboardUrl?: () => string | undefined) {
    this.#environment = environment;
    this.#store = store;
    this.#courier = new Courier(environment, store, post, dashboardUrl);
    this.#queue = new WorkQueue(environment, {
      yieldsTo: store,
      handle: (item) => this.#review(item),
      onError: (item, error) => environment.log.warn({ item, cause: messageOf(error) }, "an alert is held up"),
    });
    for (const topic of TOPICS) this.#follow(topic);
    this.#on(Alert.kind, (change) => {
      const { key, before, after } = change as Change<Resource>;
      if (before?.spec === after?.spec) return;
      this.#courier.wake(key);
      for (const { name } of TOPICS) this.#queue.add(name);
    });
    this.#on(Secret.kind, () => this.#wakeCouriers());
    this.#on(Notices.kind, ({ after }) => after && this.#courier.wake((after as Notice).metadata.namespace));
    store.onWrite((changes) => {
      const isIdle = store.head.size(Alert) + store.head.size(Episodes) === 0;
      for (const change of changes) {
        if (isIdle && change.kind !== Alert.kind) continue;
        for (const wake of this.#watches.get(change.kind) ?? []) wake(change);
      }
    });
    store.onReload(() => this.#resync());
    this.#resync();
  }

  test(name: string, by: string): Promise<void> {
    return this.#courier.test(name, by);
  }

  stop(): void {
    this.#queue.stop();
    this.#courier.stop();
  }

  #on(kind: string, wake: (change: Change) => void): void {
    this.#watches.set(kind, [...(this.#watches.get(kind) ?? []), wake]);
  }

  #follow(topic: Topic): void {
    const { head } = this.#store;
    const isOpen = (key: string): boolean => head.get(Episodes, `${topic.name} ${key}`) !== undefined;
    for (const watch of topic.watches) {
      this.#on(watch.kind, (change) => {
        for (const key of watch.keys(change, isOpen) ?? []) this.#queue.add(`${topic.name} ${key}`);
        if (this.#forewarned.has(topic) || !topic.forebodes?.(change) || head.size(Alert) === 0) return;
        this.#forewarned.add(topic);
        const patience = Array.from(head.all(Alert), (alert) => specOf(Alert, alert).stuckAfter);
        this.#queue.addAfter(topic.name, Math.min(...patience));
      });
    }
  }

  #wakeCouriers(): void {
    for (const { metadata } of this.#store.head.all(Alert)) this.#courier.wake(metadata.name);
  }

  #resync(): void {
    const { head } = this.#store;
    this.#wakeCouriers();
    for (const { metadata } of head.all(Notices)) this.#courier.wake(metadata.namespace);
    for (const { metadata } of head.all(Episodes)) this.#queue.add(metadata.name);
    if (head.size(Alert) > 0) for (const { name } of TOPICS) this.#queue.add(name);
  }

  #review(item: string): void {
    const [name, ...words] = item.split(" ");
    const topic = TOPICS.find((each) => each.name === name) as Topic;
    if (words.length === 0) {
      this.#forewarned.delete(topic);
      for (const key of topic.keys(this.#store.head)) this.#queue.add(`${name} ${key}`);
      return;
    }
    const now = this.#environment.clock.now();
    const againInMs = this.#store.write((draft) => review(draft, topic, words.join(" "), now));
    if (againInMs !== undefined) this.#queue.addAfter(item, againInMs);
  }
}
