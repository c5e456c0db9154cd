// Brings one host in line with its orders. Without orders it starts nothing and stops nothing.

import type { Duplex } from "node:stream";
import { CLOUDS } from "../drivers/clouds.ts";
import type { OpenCluster } from "../drivers/cluster-driver.ts";
import type { Driver } from "../drivers/driver.ts";
import type { DiskRemoval, Hello, HostEnd, Orders, ServerEnd } from "../resources/link.ts";
import type { MoveTarget, StreamTarget } from "../resources/vm.ts";
import type { Environment } from "../runtime/environment.ts";
import { messageOf } from "../runtime/log.ts";
import { WorkQueue } from "../runtime/work-queue.ts";
import { asFound, Census } from "./census.ts";
import { ClusterKeeper } from "./cluster-keeper.ts";
import { Health } from "./health.ts";
import { ImageKeeper } from "./image-keeper.ts";
import { Outbox } from "./outbox.ts";
import { TrashKeeper } from "./trash-keeper.ts";
import { VmKeeper } from "./vm-keeper.ts";

const CHORE_EVERY_MS = { compare: 60_000, health: 60_000, sweep: 10 * 60_000 };
type Chore = keyof typeof CHORE_EVERY_MS;
/** Keeps the comparison under half a percent of a core, however many vms there are. */
const COMPARE_REST_MS_PER_VM = 3;

export class Agent implements HostEnd {
  readonly #drivers: ReadonlyMap<string, Driver>;
  readonly #outbox: Outbox;
  readonly #health = new Health();
  readonly #vms: VmKeeper;
  readonly #images: ImageKeeper;
  readonly #trash: TrashKeeper;
  readonly #clusters: ClusterKeeper;
  readonly #removals = new Map<string, DiskRemoval>();
  readonly #removing: WorkQueue<string>;
  readonly #chores: WorkQueue<Chore>;
  readonly #census = new Census();
  #epoch = 0;

  constructor(environment: Environment, drivers: Record<string, Driver>, clouds: Record<string, OpenCluster> = CLOUDS) {
    this.#drivers = new Map(Object.entries(drivers));
    this.#outbox = new Outbox(environment, Object.values(drivers));
    this.#vms = new VmKeeper(environment, this.#outbox);
    this.#images = new ImageKeeper(environment, this.#drivers, this.#outbox);
    this.#trash = new TrashKeeper(environment, this.#outbox);
    this.#clusters = new ClusterKeeper(environment, clouds, {
      report: (report) => this.#outbox.cluster(report),
      surveyed: (name, inventory) => this.#census.take(name, inventory, () => true),
      compare: (name, driver) => this.#compare(name, driver),
    });
    this.#removing = new WorkQueue(environment, {
      handle: (id) => this.#removeDisk(id),
      onError: (id, error) => this.#outbox.disk({ id, problem: messageOf(error) }),
    });
    this.#chores = new WorkQueue<Chore>(environment, {
      handle: (chore) => this.#do(chore),
      onError: (chore, error) => environment.log.warn({ chore, cause: messageOf(error) }, "a chore failed"),
      firstRetryMs: CHORE_EVERY_MS.compare,
    });
    for (const driver of this.#drivers.values()) driver.onChange((id) => this.#vms.lookAt(id));
  }

  async hello(): Promise<Hello> {
    const drivers: Hello["drivers"] = [];
    for (const [name, driver] of this.#drivers) {
      const { vms, disks } = await driver.inventory();
      this.#census.take(name, { vms, disks }, () => true);
      // Part of a copy must never be taken over for the whole.
      const arriving = new Set(
        vms.flatMap(({ tags, transit }) => (transit?.direction === "in" ? [tags.id, ...transit.disks] : [])),
      );
      drivers.push({
        name,
        health: await this.#health.of(driver),
        vms: vms
          .filter(({ tags }) => !arriving.has(tags.id))
          .map((vm) => Object.assign(asFound(vm), { leaving: vm.transit && true })),
        disks: disks.map(({ tags }) => tags).filter(({ id }) => !arriving.has(id)),
        trash: await driver.trash?.list(),
      });
    }
    return { drivers };
  }

  /** Orders that come from now on are acted on only while `holds`. Each connection may be to an older store. */
  connect(server: ServerEnd, holds: () => boolean = () => true): void {
    this.#epoch = 0;
    this.#removals.clear();
    this.#trash.forget();
    this.#vms.mandate = holds;
    this.#clusters.connect(holds);
    this.#outbox.connect(server);
    for (const chore of Object.keys(CHORE_EVERY_MS)) this.#doLater(chore as Chore);
  }

  send({ epoch, vms, disks, images, trash = [], peers, clusters = [] }: Orders): void {
    if (epoch < this.#epoch) return;
    this.#epoch = epoch;
    if (peers) for (const driver of this.#drivers.values()) driver.setPeers?.(peers);
    for (const order of clusters) this.#clusters.assign(order);
    if (images) this.#images.assign(images);
    for (const order of vms) {
      if (order.order === "discard") this.#census.forget(order.driver, order.tags.id);
      this.#vms.assign(this.#driver(order.driver), order);
    }
    for (const order of trash) this.#trash.assign(this.#driver(order.driver), order);
    for (const removal of disks) {
      this.#removals.set(removal.id, removal);
      this.#removing.add(removal.id);
    }
  }

  async openStream(driver: string, vmId: string, target: StreamTarget | MoveTarget): Promise<Duplex> {
    if (target.to === "send" || target.to === "receive") return this.#vms.openMove(this.#driver(driver), vmId, target);
    return this.#driver(driver).openStream(vmId, target);
  }

  /** The guests keep running. */
  async stop(): Promise<void> {
    for (const part of [
      this.#chores,
      this.#removing,
      this.#images,
      this.#trash,
      this.#vms,
      this.#clusters,
      this.#outbox,
    ])
      part.stop();
    for (const driver of this.#drivers.values()) await driver.close();
  }

  #driver(name: string): Driver {
    const driver = this.#drivers.get(name) ?? this.#clusters.driver(name);
    if (!driver) throw new Error(`this host has no ${name} driver`);
    return driver;
  }

  async #removeDisk(id: string): Promise<void> {
    const removal = this.#removals.get(id);
    if (!removal) return;
    const driver = this.#driver(removal.driver);
    await driver.removeDisk(id, removal);
    const trashed = await driver.trash?.has(id);
    this.#removals.delete(id);
    this.#outbox.disk({ id, trashed });
  }

  async #compare(name: string, driver: Driver): Promise<void> {
    // A vm that is destroyed while the inventory is taken may still be in it.
    const ordered = new Set(this.#vms.ids());
    const inventory = await driver.inventory();
    for (const id of this.#vms.ids()) ordered.add(id);
    for (const sighting of this.#census.take(name, inventory, (id) => ordered.has(id))) this.#outbox.sighting(sighting);
    await this.#vms.compare(driver, inventory);
  }

  async #do(chore: Chore): Promise<void> {
    for (const [name, driver] of this.#drivers) {
      if (chore === "compare") await this.#compare(name, driver);
      else if (chore === "health") this.#outbox.health(name, await this.#health.of(driver));
      else await driver.sweep(this.#images.specsFor(name));
    }
    this.#doLater(chore);
  }

  #doLater(chore: Chore): void {
    const leastMs = chore === "compare" ? this.#census.size * COMPARE_REST_MS_PER_VM : 0;
    this.#chores.addAfter(chore, Math.max(CHORE_EVERY_MS[chore], leastMs));
  }
}
