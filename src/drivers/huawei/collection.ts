// The cluster's resources of one sort, and the calls that change them. Each call resolves once lists show its result.
import type { Clock } from "../../runtime/clock.ts";
import type { Call, Client } from "./client.ts";
import { CloudError, unlessGone } from "./errors.ts";
import { Job } from "./jobs.ts";
import { Listing } from "./listing.ts";
import { type Item, isBroken, isBusy, type Sort, type Subnet, statusOf } from "./model.ts";
import { readAll } from "./paging.ts";

export interface Scope<T> {
  client: Client;
  clock: Clock;
  doubtUntil: number;
  sort: Sort;
  parentId?: string;
  onlyId?: string;
  /** What fails this is never seen, and so never touched. */
  isOurs(item: T): boolean;
}

type Change = Omit<Call, "service">;

const isDeleted = (item: Item): boolean => /^(SOFT_)?DELETED$/.test(statusOf(item));

async function lookUp<T>({ client, sort: { service, path, one } }: Scope<T>, id: string): Promise<T[]> {
  const reply = await client
    .call<Record<string, T>>({ service, route: `GET ${path}/{id}`, ids: [id] })
    .catch(unlessGone);
  if (reply && !reply[one]) throw new Error(`the cloud's reply has no ${one}`);
  return reply?.[one] ? [reply[one]] : [];
}

/** The loss of a server or a disk has consequences, so one that drops out of a list unasked is looked up by its id. */
async function listed<T extends Item>(scope: Scope<T>, before: T[]): Promise<T[]> {
  const { client, sort, parentId, onlyId, isOurs } = scope;
  if (onlyId) return lookUp(scope, onlyId);
  const { service, path, listPath, one, paging, parent, unfiltered } = sort;
  const query = parent && !unfiltered ? { [parent]: parentId } : {};
  const call = { service, route: `GET ${listPath ?? path}`, ids: [parentId ?? ""], query, many: `${one}s`, paging };
  const items = await readAll<T>(client, call);
  const ids = new Set(items.map(({ id }) => id));
  for (const { id } of listPath ? before.filter((old) => !ids.has(old.id)) : [])
    items.push(...(await lookUp(scope, id)));
  return items.filter((item) => isOurs(item) && !isDeleted(item));
}

export class Collection<T extends Item> extends Listing<T> {
  readonly #scope: Scope<T>;
  readonly #going: Set<string>;

  constructor(scope: Scope<T>) {
    const going = new Set<string>();
    super(scope.clock, scope.doubtUntil, (before) =>
      listed(
        scope,
        before.filter(({ id }) => !going.has(id)),
      ),
    );
    this.#scope = scope;
    this.#going = going;
  }

  /** After a failure, what was last seen is not trusted. */
  async send<Reply extends object>(change: Change): Promise<Reply> {
    try {
      return await this.#scope.client.call<Reply>({ service: this.#scope.sort.service, ...change });
    } catch (error) {
      if (error instanceof CloudError && error.mayHaveActed) this.doubt();
      else this.outdate();
      throw error;
    }
  }

  /** `beside` stands in the body next to the item. */
  async create(fields: object, beside: object = {}): Promise<T> {
    const { sort, parentId = "" } = this.#scope;
    const body = { [sort.one]: fields, ...beside };
    const reply = await this.send<Record<string, T>>({ route: `POST ${sort.path}`, ids: [parentId], body });
    const item = reply[sort.one];
    if (!item?.id) {
      this.doubt();
      throw new Error(`the cloud's reply has no ${sort.one}`);
    }
    this.made({ ...fields, ...item });
    const ready = await this.atRest(item);
    if (!ready) throw new Error(`the new ${sort.one} has vanished`);
    return this.usable(ready);
  }

  /** Asks by id, which does not lag as lists do. */
  async exists(id: string): Promise<boolean> {
    return (await lookUp(this.#scope, id)).some((item) => !isDeleted(item));
  }

  /** The item once it has stopped changing, unless it has gone by then. */
  atRest({ id }: Item): Promise<T | undefined> {
    return this.until(id, (item) => !item || !isBusy(item), `over the ${this.#scope.sort.one} ${id}`);
  }

  usable(item: T): T {
    if (isBroken(item)) throw new Error(`the ${this.#scope.sort.one} ${item.id} is in the state ${statusOf(item)}`);
    return item;
  }

  async remove(item: T): Promise<void> {
    const { path, deletePath = `${path}/{id}`, one, lingers } = this.#scope.sort;
    if (!(await this.atRest(item))) return;
    const parentId = this.#scope.parentId ?? (item as Item as Subnet).vpc_id;
    const ids = deletePath.split("{id}").length > 2 ? [parentId, item.id] : [item.id];
    const change = { route: `DELETE ${deletePath}`, ids };
    if (lingers) return this.removeBy(item, change, `removing the ${one}`);
    await this.send(change).catch(unlessGone);
    this.removed(item.id);
  }

  async removeBy({ id }: Item, change: Change, what: string): Promise<void> {
    this.#going.add(id);
    try {
      // Only this call's own "not found" counts, and not that of a list or a job.
      const accepted = await this.send(change).catch(unlessGone);
      if (accepted) await this.#outcome(id, accepted, (item) => !item, what);
      this.removed(id);
    } finally {
      this.#going.delete(id);
    }
  }

  /** Makes a call about an item, and waits for its result. */
  async change(id: string, change: Change, isDone: (item?: T) => boolean, what: string): Promise<T | undefined> {
    return this.#outcome(id, await this.send(change), isDone, what);
  }

  #outcome(id: string, accepted: object, isDone: (item?: T) => boolean, what: string): Promise<T | undefined> {
    const job = this.jobOf(accepted, what);
    this.outdate();
    const hasEnded = async (item?: T): Promise<boolean> => {
      if (isDone(item)) return true;
      if (!item) throw new Error(`the ${this.#scope.sort.one} has vanished while the cloud was ${what}`);
      const failure = await job?.failure();
      if (failure) throw failure;
      return false;
    };
    return this.until(id, hasEnded, what);
  }

  jobOf({ job_id }: { job_id?: string }, what: string): Job | undefined {
    const { client, clock, sort } = this.#scope;
    return job_id ? new Job(client, clock, sort.service, job_id, what) : undefined;
  }
}
