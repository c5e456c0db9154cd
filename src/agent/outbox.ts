// Gathers what the host has to say into batches, keeping only the newest word on each thing.

import type { Driver } from "../drivers/driver.ts";
import type { ClusterReport } from "../resources/cluster-link.ts";
import type { DiskReport, DriverHealth, ImageReport, ServerEnd, Sighting, VmReport } from "../resources/link.ts";
import type { TrashReport } from "../resources/trash.ts";
import type { Environment } from "../runtime/environment.ts";
import { messageOf } from "../runtime/log.ts";
import { WorkQueue } from "../runtime/work-queue.ts";

export class Outbox {
  readonly #drivers: Iterable<Driver>;
  readonly #queue: WorkQueue<"report">;
  #server: ServerEnd | undefined;
  readonly #vms = new Map<string, VmReport>();
  readonly #disks = new Map<string, DiskReport>();
  readonly #images = new Map<string, ImageReport>();
  readonly #trash = new Map<string, TrashReport>();
  readonly #sightings = new Map<string, Sighting>();
  readonly #unsent: Array<Map<string, object>> = [this.#vms, this.#disks, this.#images, this.#trash, this.#sightings];

  constructor(environment: Environment, drivers: Driver[]) {
    this.#drivers = drivers;
    this.#queue = new WorkQueue<"report">(environment, {
      handle: () => this.#send(),
      onError: (_, error) => environment.log.error({ cause: messageOf(error) }, "a driver could not save its state"),
    });
  }

  connect(server: ServerEnd): void {
    // What was meant for an earlier connection may answer the orders of another store. All orders come again.
    for (const unsent of this.#unsent) unsent.clear();
    this.#server = server;
    this.#queue.add("report");
  }

  vm(report: VmReport): void {
    this.#vms.set(report.id, report);
    this.#queue.add("report");
  }

  disk(report: DiskReport): void {
    this.#disks.set(report.id, report);
    this.#queue.add("report");
  }

  image(report: ImageReport): void {
    this.#images.set(report.name, report);
    this.#queue.add("report");
  }

  trash(report: TrashReport): void {
    this.#trash.set(report.id, report);
    this.#queue.add("report");
  }

  /** It is said again before long, so it needs no queue. */
  health(driver: string, health: DriverHealth): void {
    this.#server?.send({ vms: [], disks: [], images: [], health: { [driver]: health } });
  }

  /** A cloud has nothing to flush, so this needs no queue either. */
  cluster(report: ClusterReport): void {
    this.#server?.send({ vms: [], disks: [], images: [], clusters: [report] });
  }

  sighting(sighting: Sighting): void {
    this.#sightings.set(sighting.id, sighting);
    this.#queue.add("report");
  }

  stop(): void {
    this.#queue.stop();
  }

  /** The server must not learn of anything that a crash of this host could undo. */
  async #send(): Promise<void> {
    const server = this.#server;
    if (!server) return;
    const report = {
      vms: [...this.#vms.values()],
      disks: [...this.#disks.values()],
      images: [...this.#images.values()],
      trash: [...this.#trash.values()],
      sightings: [...this.#sightings.values()],
    };
    const sent = this.#unsent.map((unsent) => ({ unsent, keys: [...unsent.keys()], words: [...unsent.values()] }));
    for (const driver of this.#drivers) await driver.flush?.();
    server.send(report);
    for (const { unsent, keys, words } of sent) {
      keys.forEach((key, index) => {
        if (unsent.get(key) === words[index]) unsent.delete(key);
      });
    }
  }
}
