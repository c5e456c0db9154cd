// One walk over a cluster's layout. Each step looks first, and changes only what differs, and only with consent.
import { messageOf } from "../../runtime/log.ts";
import type { Consent, Departure } from "../cluster-driver.ts";
import type { Collection } from "./collection.ts";
import { means } from "./errors.ts";
import { type Eip, type Item, statusOf } from "./model.ts";
import type { Site } from "./site.ts";

/** Ends a branch whose next step needs something that was left unmade. */
class LeftAlone extends Error {}

export interface Wanted<T> {
  /** As drift names it: "its NAT gateway", and "natGateway". */
  what: string;
  path: string;
  /** Without it, any will do. */
  matches?(item: T): boolean;
  create(): Promise<T>;
}

/** A creation whose reply was lost may show up late. Of two twins the cloud refuses to delete the one in use. */
async function soleOf<T extends Item>(collection: Collection<T>, [first, ...twins]: T[]): Promise<T | undefined> {
  let kept = first;
  for (const twin of twins) {
    await collection.remove(twin).catch(async (error) => {
      if (!means(error, "rejected")) throw error;
      await collection.remove(kept as T);
      kept = twin;
    });
  }
  return kept;
}

export class Pass {
  readonly site: Site;
  readonly problems: string[] = [];
  readonly #consent: Consent;

  constructor(site: Site, consent: Consent = () => true) {
    this.site = site;
    this.#consent = consent;
  }

  /** A branch that fails or is left alone does not stop the others. */
  async branch<T>(walk: () => Promise<T>): Promise<T | undefined> {
    try {
      return await walk();
    } catch (error) {
      if (!(error instanceof LeftAlone)) this.problems.push(messageOf(error));
      return undefined;
    }
  }

  mayChange(departure: Departure): boolean {
    return this.#consent(departure);
  }

  mayAdd(what: string, path: string, more?: Partial<Departure>): boolean {
    return this.#consent({ summary: `${what} is gone`, path, declared: "present", actual: "missing", ...more });
  }

  mayRemove(what: string, path: string, more?: Partial<Departure>): boolean {
    return this.#consent({ summary: `${what} was added`, path, actual: "present", ...more });
  }

  async ensure<T extends Item>(
    collection: Collection<T>,
    { what, path, matches = () => true, create }: Wanted<NoInfer<T>>,
  ): Promise<T> {
    const found = await soleOf(collection, await collection.matching(matches));
    const present = found && (await collection.atRest(found));
    // Unlike one that is frozen over an unpaid bill, one in error never recovers.
    if (present && statusOf(present) !== "ERROR") return collection.usable(present);
    if (!this.mayAdd(what, path, present && { summary: `${what} has failed`, actual: "failed" })) throw new LeftAlone();
    if (present) await collection.remove(present);
    return create();
  }

  hasRole(role: string): (item: Item) => boolean {
    return (item) => this.site.roleOf(item) === role;
  }

  /** A public address cannot be tagged when it is made, so its alias is its mark. */
  address(role: string, what: string, path: string): Promise<Eip> {
    const { site } = this;
    const eips = site.collection("eip");
    const name = site.nameFor(role);
    const bandwidth = { name, size: site.spec.huawei.bandwidthMbps, share_type: "PER", charge_mode: "traffic" };
    const create = (): Promise<Eip> => eips.create({ type: "5_bgp", alias: name }, { bandwidth });
    return this.ensure(eips, { what, path, matches: this.hasRole(role), create });
  }
}

export async function removeAll<T extends Item>(
  collection: Collection<T>,
  matches: (item: T) => boolean = () => true,
  beforeEach?: (item: T) => Promise<unknown>,
): Promise<void> {
  for (const item of (await collection.whole()).filter(matches)) {
    await beforeEach?.(item);
    await collection.remove(item);
  }
}
