// The server's side of one connected host: orders go out once they are durable, and reports come in.

import type { ClusterReport } from "../../resources/cluster-link.ts";
import type { Hello, HostEnd, Orders, Report, ServerEnd, VmOrder } from "../../resources/link.ts";
import { messageOf } from "../../runtime/log.ts";
import { WorkQueue } from "../../runtime/work-queue.ts";
import type { Store } from "../../store/store.ts";
import type { Draft } from "../../store/view.ts";
import { ClusterGate } from "../cloud/gate.ts";
import { recordClusterReport } from "../cloud/reports.ts";
import { poolsByCluster } from "../cloud/tables.ts";
import { BATCH_SIZE, type Context } from "../controller.ts";
import { recordSighting } from "../drift/sightings.ts";
import { recoveryVerdict } from "../hosts/recovery.ts";
import { recordImageReport } from "../image.ts";
import { machinesByHost, machinesByPool } from "../indexes.ts";
import { discardOf, leftoversByHost } from "../moves/leftovers.ts";
import { peersOf } from "../networks/overlay.ts";
import { recordHealth } from "../pool.ts";
import { Leftovers, Machines, Volumes } from "../tables.ts";
import { orderedByHost, TrashEntries, trashOrderOf } from "../trash/entries.ts";
import { recordTrashReport } from "../trash/records.ts";
import { followStray, hasStray, idsIn } from "./inventory.ts";
import { imagesFor, removalOf, removalsByHost, vmOrdersFor } from "./orders.ts";
import { recordDiskReport, recordVmReport } from "./reports.ts";
import { idleIn, mustStayOff, noteKeptOff, runningStrayOf } from "./rivals.ts";

function takeSome(keys: Set<string>): string[] {
  const taken: string[] = [];
  for (const key of keys) {
    if (taken.push(key) === BATCH_SIZE) break;
  }
  for (const key of taken) keys.delete(key);
  return taken;
}

export class Session implements ServerEnd {
  readonly hostEnd: HostEnd;
  readonly #host: string;
  readonly #store: Store;
  readonly #context: Context;
  readonly #machines = new Set<string>();
  readonly #volumes = new Set<string>();
  readonly #leftovers = new Set<string>();
  readonly #trash = new Set<string>();
  readonly #clusters: ClusterGate;
  #images = false;
  #peers = false;
  #started = false;
  #sent: Promise<void> = Promise.resolve();
  /** The vms and disks that the host had at its hello, and the vms that it has been told to make since. */
  readonly #has: Set<string>;
  /** Those of the vms that did not run then, and have had no order since. */
  readonly #idle: Set<string>;
  /** The newest word on each thing that has yet to be recorded. */
  readonly #heard = new Map<string, (draft: Draft) => void>();
  readonly #sending: WorkQueue<string>;
  readonly #recording: WorkQueue<string>;

  constructor(context: Context, store: Store, host: string, hostEnd: HostEnd, hello: Hello) {
    this.#has = idsIn(hello);
    this.#idle = idleIn(hello);
    this.#clusters = new ClusterGate(host);
    this.hostEnd = hostEnd;
    this.#host = host;
    this.#store = store;
    this.#context = context;
    const onError = (item: string, error: unknown): void =>
      context.log.error({ host, item, cause: messageOf(error) }, "the link to a host failed");
    this.#sending = new WorkQueue(context, { handle: () => this.#sendSome(), onError, yieldsTo: store });
    this.#recording = new WorkQueue(context, { handle: (key) => this.#record(key), onError, yieldsTo: store });
  }

  /** Nothing is sent until the host's hello is durable. */
  start(): void {
    this.#started = true;
    this.resendAll();
  }

  machineChanged(key: string): void {
    this.#machines.add(key);
    this.#sending.add("orders");
  }

  volumeChanged(key: string): void {
    this.#volumes.add(key);
    this.#sending.add("orders");
  }

  leftoverChanged(key: string): void {
    this.#leftovers.add(key);
    this.#sending.add("orders");
  }

  trashChanged(key: string): void {
    this.#trash.add(key);
    this.#sending.add("orders");
  }

  clusterChanged(name: string): void {
    this.#clusters.changed(name);
    this.#sending.add("orders");
  }

  driverAt(site: { driver: string; pool: string }): string | undefined {
    return this.#clusters.driverAt(this.#store.head, site);
  }

  peersChanged(): void {
    this.#peers = true;
    this.#sending.add("orders");
  }

  imagesChanged(): void {
    this.#images = true;
    this.#sending.add("orders");
  }

  /** A host answers every order, even one that it has had before, so this also makes up for lost reports. */
  resendAll(): void {
    for (const key of this.#store.head.keys(machinesByHost, this.#host)) this.#machines.add(key);
    this.#resendRemovals();
    this.#clusters.allChanged(this.#store.head);
    for (const key of this.#store.head.keys(orderedByHost, this.#host)) this.#trash.add(key);
    this.imagesChanged();
    this.peersChanged();
  }

  send({ vms, disks, images, trash = [], health = {}, sightings = [], clusters = [] }: Report): void {
    for (const each of clusters) {
      if (each.inventory) this.#hear(`survey ${each.name}`, (draft) => this.#takeSurvey(draft, each));
      this.#hear(`cluster ${each.name}`, (draft) => recordClusterReport(draft, this.#host, each, this.#context.clock));
    }
    for (const each of sightings) this.#hear(`sighting ${each.id}`, (draft) => recordSighting(draft, this.#host, each));
    for (const [driver, each] of Object.entries(health))
      this.#hear(`health ${driver}`, (draft) => recordHealth(draft, this.#host, driver, each));
    for (const vm of vms) this.#hear(`vm ${vm.id}`, (draft) => recordVmReport(draft, this.#host, vm, this.#context));
    for (const disk of disks)
      this.#hear(`disk ${disk.id}`, (draft) => recordDiskReport(draft, this.#host, disk, this.#context));
    for (const each of trash)
      this.#hear(`trash ${each.id}`, (draft) => recordTrashReport(draft, this.#host, each, this.#context.clock));
    for (const image of images)
      this.#hear(`image ${image.name}`, (draft) => recordImageReport(draft, this.#host, image, this.#context));
  }

  close(): void {
    this.#sending.stop();
    this.#recording.stop();
  }

  #resendRemovals(): void {
    for (const key of this.#store.head.keys(removalsByHost, this.#host)) this.#volumes.add(key);
    for (const key of this.#store.head.keys(leftoversByHost, this.#host)) this.#leftovers.add(key);
  }

  /** The orders that were held back for the cluster's inventory go out now. */
  #takeSurvey(draft: Draft, report: ClusterReport): void {
    if (!this.#clusters.takeSurvey(draft, report)) return;
    for (const { tags } of report.inventory?.vms ?? []) this.#has.add(tags.id);
    for (const { id } of report.inventory?.disks ?? []) this.#has.add(id);
    for (const pool of draft.keys(poolsByCluster, report.name))
      for (const key of draft.keys(machinesByPool, pool)) this.#machines.add(key);
    this.#resendRemovals();
    this.clusterChanged(report.name);
  }

  #hear(key: string, record: (draft: Draft) => void): void {
    this.#heard.set(key, record);
    this.#recording.add(key);
  }

  #record(key: string): void {
    const record = this.#heard.get(key);
    // While the store is being reloaded the word is dropped; all orders are sent again afterwards.
    if (record && this.#store.writable) this.#store.write(record);
    this.#heard.delete(key);
  }

  /** A vm that a restored store expects here may since have gone elsewhere, and then it must not be made or started again. */
  #ordersFor(key: string): VmOrder[] {
    const { head } = this.#store;
    const machine = head.get(Machines, key);
    if (!machine) return [];
    const orders = this.#clusters.admitted(head, vmOrdersFor(head, machine, this.#host)[0], machine.status.pool);
    for (const { order, tags } of orders) {
      if (order !== "keep") this.#has.delete(tags.id);
      const wouldStart = order === "keep" && this.#idle.has(tags.id);
      if (wouldStart && mustStayOff(head, machine, this.#host)) {
        const stray = runningStrayOf(head, machine);
        if (stray && this.#store.writable)
          this.#store.write((draft) => noteKeptOff(draft, machine, stray, this.#context));
        return [];
      }
      this.#idle.delete(tags.id);
      if (order !== "keep" || this.#has.has(tags.id)) continue;
      if (recoveryVerdict(head)) return [];
      if (!machine.internal?.move && hasStray(head, machine)) {
        this.#store.write((draft) => followStray(draft, machine, this.#has, this.#context));
        return [];
      }
      this.#has.add(tags.id);
    }
    return orders;
  }

  #sendSome(): void {
    if (!this.#started) return;
    const { head, epoch } = this.#store;
    const orders: Orders = {
      epoch,
      vms: takeSome(this.#machines).flatMap((key) => this.#ordersFor(key)),
      disks: takeSome(this.#volumes).flatMap((key) => {
        const volume = head.get(Volumes, key);
        return this.#clusters.admitted(head, removalOf(volume), volume?.status.pool);
      }),
      clusters: this.#clusters.takeOrders(head),
      trash: takeSome(this.#trash).flatMap((key) => trashOrderOf(head.get(TrashEntries, key)) ?? []),
      peers: this.#peers ? peersOf(head, this.#host) : undefined,
      images: this.#images ? imagesFor(head, this.#host) : undefined,
    };
    const discards = takeSome(this.#leftovers).map((key) => discardOf(head.get(Leftovers, key)));
    orders.vms.unshift(...discards.flatMap((order) => this.#clusters.admitted(head, order, order?.tags.pool)));
    this.#images = false;
    this.#peers = false;
    if (this.#machines.size + this.#volumes.size + this.#leftovers.size + this.#trash.size > 0)
      this.#sending.add("orders");
    // A host must never act on a write that could still be lost. If it is lost, the reload sends what stands.
    const isDurable = this.#store.flushedInTime().then(
      () => true,
      () => false,
    );
    // Among several servers, a later wait can end before an earlier one, and the host keeps the last order that it gets.
    this.#sent = this.#sent.then(async () => void ((await isDurable) && this.hostEnd.send(orders)));
  }
}
