// One cluster's view of its project: the order in force, its marks, and the lists of what bears them.

import type { CloudPool, ClusterOrder, Credentials } from "../../resources/cluster-link.ts";
import type { ClusterSpec } from "../../resources/kinds/cluster.ts";
import type { Clock } from "../../runtime/clock.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { Environment } from "../../runtime/environment.ts";
import { Client } from "./client.ts";
import { Collection, type Scope } from "./collection.ts";
import { LIST_LAG_MS } from "./listing.ts";
import { type Eip, type Item, type Items, isChildOf, labelOf, type Server, SORTS } from "./model.ts";

const LONGEST_TAG_VALUE = 43;

export interface SiteOptions {
  environment: Environment;
  order: ClusterOrder;
  onThrottled(cause?: string): void;
  fetch: typeof fetch;
}

export class Site {
  order: ClusterOrder;
  readonly client: Client;
  readonly clock: Clock;
  /** Stands for the cluster's name and identity. A resource is the cluster's only if it bears this. */
  readonly mark: string;
  /** The roles of new security groups that may still have rules which the cloud gave them. */
  readonly unvetted = new Set<string>();
  readonly #prefix: string;
  #doubtUntil = Number.NEGATIVE_INFINITY;
  readonly #collections = new Map<string, Collection<Item>>();

  constructor({ order, ...options }: SiteOptions) {
    this.order = order;
    this.clock = options.environment.clock;
    this.client = new Client({
      ...options,
      account: () => ({ huawei: this.spec.huawei, credentials: this.order.credentials as Credentials }),
    });
    this.mark = digestOf(order.name, order.identity);
    this.#prefix = `drover-${order.name.slice(0, 16).replaceAll(".", "-")}-${this.mark}-`;
    if (order.known || order.spec.identity !== undefined) this.doubt();
  }

  /** An earlier process may have made something that lists have yet to show. */
  doubt(): void {
    this.#doubtUntil = this.clock.elapsed() + LIST_LAG_MS;
    for (const collection of this.#collections.values()) collection.doubt();
  }

  get spec(): ClusterSpec {
    return this.order.spec;
  }

  pool(name: string): CloudPool {
    const pool = Object.hasOwn(this.order.pools, name) ? this.order.pools[name] : undefined;
    if (!pool) throw new Error(`Cluster ${this.order.name} has no pool ${name}`);
    return pool;
  }

  /** A role, of up to 22 characters, tells the cluster's resources of one sort apart. */
  nameFor(role: string): string {
    return this.#prefix + role;
  }

  /** The description repeats the name, so that a resource is still found after someone has renamed it. */
  marked(role: string): { name: string; description: string } {
    return { name: this.nameFor(role), description: `${this.nameFor(role)} of Cluster ${this.#signature()}` };
  }

  roleOf(item: Item): string | undefined {
    const names = [item.description?.split(" ")[0], (item as Eip).alias, item.name];
    return names.find((name) => name?.startsWith(this.#prefix))?.slice(this.#prefix.length);
  }

  /** The identity of another cluster of the same name, if the item is such a one's. */
  namesakeOf({ description }: Item): string | undefined {
    const [, name, identity = ""] = /^drover-\S+ of Cluster (\S+), identity ([-\w.]+)$/.exec(description ?? "") ?? [];
    return name === this.#shortName() && identity !== this.order.identity ? identity : undefined;
  }

  /** For people and bills. Values are cut to what the cloud allows. */
  tags(more: Record<string, string> = {}): Array<{ key: string; value: string }> {
    const all = { cluster: this.order.name, mark: this.mark, ...more };
    return Object.entries(all).map(([key, value]) => ({
      key: `drover-${key}`,
      value: value.slice(0, LONGEST_TAG_VALUE),
    }));
  }

  /** With a parent, all its children. Without, what bears the mark. */
  collection<Name extends keyof Items>(name: Name, parentId?: string): Collection<Items[Name]> {
    const key = `${name} ${parentId ?? ""}`;
    const collection = this.#collections.get(key) ?? this.#open(name, { parentId });
    this.#collections.set(key, collection);
    return collection as Collection<Item> as unknown as Collection<Items[Name]>;
  }

  /** Of one item that is the cluster's although it bears no mark. */
  single<Name extends keyof Items>(name: Name, onlyId: string): Collection<Items[Name]> {
    return this.#open(name, { onlyId });
  }

  /** Has all but the servers and volumes listed anew when they are next looked at. */
  outdateLayout(): void {
    for (const [key, collection] of this.#collections) if (!/^(server|volume) /.test(key)) collection.outdate();
  }

  #open<T extends Item>(name: keyof Items, within: Pick<Scope<T>, "parentId" | "onlyId">): Collection<T> {
    const { parentId } = within;
    const isOurs = (item: Item): boolean =>
      parentId === undefined ? this.#bearsMark(name, item) : isChildOf(item, SORTS[name], parentId);
    const { client, clock } = this;
    return new Collection<T>({ client, clock, doubtUntil: this.#doubtUntil, sort: SORTS[name], isOurs, ...within });
  }

  #bearsMark(name: keyof Items, item: Item): boolean {
    if (name === "server" || name === "volume") return labelOf(item as Server, "mark") === this.mark;
    return this.roleOf(item) !== undefined;
  }

  /** A description has 255 characters at most. */
  #shortName(): string {
    return this.order.name.slice(0, 100);
  }

  #signature(): string {
    return `${this.#shortName()}, identity ${this.order.identity}`;
  }
}
