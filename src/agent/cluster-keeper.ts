// Keeps each Cluster that this host serves as ordered, and holds the driver that its vms and disks go through.
import type { ClusterDriver, OpenCluster } from "../drivers/cluster-driver.ts";
import type { Driver, Inventory } from "../drivers/driver.ts";
import { type ClusterOrder, type ClusterReport, clusterDriverName } from "../resources/cluster-link.ts";
import type { Orders } from "../resources/link.ts";
import type { Environment } from "../runtime/environment.ts";
import { messageOf } from "../runtime/log.ts";
import { WorkQueue } from "../runtime/work-queue.ts";
import { asFound } from "./census.ts";
import { ClusterDrift } from "./cluster-drift.ts";

/** A cloud tells of no change, so it is listed this often. */
const LOOK_EVERY_MS = 60_000;
/** While calls are throttled, work goes first. */
const LOOK_WHILE_THROTTLED_MS = 5 * 60_000;
const LOOKS_PER_SWEEP = 10;

interface Charge {
  /** Absent from the start of a connection until the server has given it again. */
  order?: ClusterOrder;
  /** Tells the cluster from another of its name. */
  self: string;
  driver?: ClusterDriver;
  drift: ClusterDrift;
  /** The layout that was last compared with new lists, and when. */
  looked?: { layout: string; at: number };
  comparisons: number;
  /** Repeated in each report, since reports overtake each other. */
  last: Pick<ClusterReport, "revision" | "outcome" | "throttled">;
}

interface Surroundings {
  report(report: ClusterReport): void;
  /** Takes an inventory that the server is told of whole. */
  surveyed(name: string, inventory: Inventory): void;
  /** Compares the driver's vms with their orders. */
  compare(name: string, driver: Driver): Promise<void>;
}

/** The order has been reported on, and is to be tried again. */
class Unfinished extends Error {}

export class ClusterKeeper {
  readonly #environment: Environment;
  readonly #clouds: Record<string, OpenCluster>;
  readonly #around: Surroundings;
  /** By the name that stands for the cluster's driver in orders. */
  readonly #charges = new Map<string, Charge>();
  readonly #keeping: WorkQueue<string>;
  readonly #comparing: WorkQueue<string>;
  #mandate = (): boolean => true;

  constructor(environment: Environment, clouds: Record<string, OpenCluster>, around: Surroundings) {
    this.#environment = environment;
    this.#clouds = clouds;
    this.#around = around;
    const onError = (cluster: string, error: unknown, retryMs: number): void =>
      environment.log.warn({ cluster, cause: messageOf(error), retryMs }, "a step failed");
    this.#keeping = new WorkQueue(environment, { handle: (name) => this.#keep(name), onError, firstRetryMs: 2000 });
    this.#comparing = new WorkQueue(environment, {
      handle: (name) => this.#compare(name),
      onError,
      firstRetryMs: LOOK_EVERY_MS,
    });
  }

  driver(name: string): Driver | undefined {
    return this.#charges.get(name)?.driver;
  }

  /** Each connection may be to another store. */
  connect(holds: () => boolean): void {
    this.#mandate = holds;
    for (const charge of this.#charges.values()) {
      const drift = new ClusterDrift(this.#environment.random);
      Object.assign(charge, { order: undefined, drift, last: { revision: 0 } });
    }
  }

  assign(order: NonNullable<Orders["clusters"]>[number]): void {
    const name = clusterDriverName(order.driver, order.name);
    const self = order.order === "forget" ? "" : `${order.uid} ${order.identity}`;
    if (this.#charges.get(name)?.self !== self) this.#drop(name);
    if (order.order === "forget") return;
    const charge: Charge = this.#charges.get(name) ?? {
      self,
      drift: new ClusterDrift(this.#environment.random),
      comparisons: 0,
      last: { revision: 0 },
    };
    this.#charges.set(name, Object.assign(charge, { order }));
    if (order.credentials) charge.driver?.follow(order);
    this.#keeping.add(name);
  }

  stop(): void {
    this.#keeping.stop();
    this.#comparing.stop();
    for (const name of [...this.#charges.keys()]) this.#drop(name);
  }

  #drop(name: string): void {
    void this.#charges.get(name)?.driver?.close();
    this.#charges.delete(name);
  }

  #report(charge: Charge, news: Partial<Charge["last"]>, inventory?: ClusterReport["inventory"]): void {
    const { order } = charge;
    charge.last = { ...charge.last, ...news };
    if (order)
      this.#around.report({ name: order.name, uid: order.uid, identity: order.identity, ...charge.last, inventory });
  }

  async #open(charge: Charge, order: ClusterOrder): Promise<ClusterDriver> {
    const open = this.#clouds[order.driver];
    if (!open) throw new Error(`this host has no ${order.driver} driver`);
    charge.driver ??= await open(this.#environment, order, (throttled) => this.#report(charge, { throttled }));
    return charge.driver;
  }

  async #keep(name: string): Promise<void> {
    const charge = this.#charges.get(name);
    const order = charge?.order;
    if (!charge || !order?.credentials) return;
    if (!this.#mandate()) return this.#keeping.addAfter(name, LOOK_EVERY_MS);
    const { revision, layout } = order;
    try {
      const driver = await this.#open(charge, order);
      if (this.#charges.get(name) !== charge) return await driver.close();
      if (order.order === "survey") return await this.#survey(name, charge, driver);
      if (order.order === "keep") return await this.#build(name, charge, driver, order);
      await driver.tearDown();
      this.#report(charge, { revision, outcome: { layout, tornDown: true } });
    } catch (error) {
      if (this.#charges.get(name) !== charge) return;
      charge.looked = undefined;
      if (!(error instanceof Unfinished))
        this.#report(charge, { revision, outcome: { layout, problem: messageOf(error) } });
      throw error;
    }
  }

  async #survey(name: string, charge: Charge, driver: ClusterDriver): Promise<void> {
    const inventory = await driver.survey();
    if (this.#charges.get(name) !== charge) return;
    this.#around.surveyed(name, inventory);
    const vms = inventory.vms.map(asFound);
    this.#report(charge, { outcome: undefined }, { vms, disks: inventory.disks.map(({ tags }) => tags) });
    this.#comparing.addAfter(name, LOOK_EVERY_MS);
  }

  async #build(name: string, charge: Charge, driver: ClusterDriver, order: ClusterOrder): Promise<void> {
    const { clock } = this.#environment;
    const { revision, layout, releases } = order;
    const { drift, looked: last } = charge;
    const everyMs = charge.last.throttled ? LOOK_WHILE_THROTTLED_MS : LOOK_EVERY_MS;
    const isRecent = last?.layout === layout && clock.elapsed() - last.at < everyMs;
    const looked = isRecent ? last : { layout, at: clock.elapsed() };
    charge.looked = looked;
    const problems: string[] = [];
    // First, since a new subnet may need the range of an old one.
    const released = await driver.release(Object.values(releases)).then(
      () => Object.keys(releases),
      (error) => void problems.push(messageOf(error)),
    );
    const { facts, problems: more } = await driver.build(
      drift.begin(() => charge.order ?? order),
      !isRecent,
    );
    const [problem] = [...more, ...problems];
    drift.end(order, problem !== undefined);
    this.#report(charge, { revision, outcome: { layout, facts, problem, drift: drift.latest, released } });
    if (problem) throw new Unfinished(problem);
    const dueInMs = looked.at + LOOK_EVERY_MS - clock.elapsed();
    this.#keeping.addAfter(name, dueInMs > 0 ? dueInMs : LOOK_EVERY_MS);
  }

  async #compare(name: string): Promise<void> {
    const charge = this.#charges.get(name);
    if (!charge?.driver) return;
    if (charge.order?.order === "keep" && this.#mandate()) {
      await this.#around.compare(name, charge.driver);
      if (++charge.comparisons % LOOKS_PER_SWEEP === 0) await charge.driver.sweep([]);
    }
    this.#comparing.addAfter(name, LOOK_EVERY_MS);
  }
}
