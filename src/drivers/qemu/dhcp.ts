// Keeps the DHCP thread supplied with the running vms' addresses. Leases never end, so they outlast the server.
import { Worker } from "node:worker_threads";
import { type Log, messageOf } from "../../runtime/log.ts";
import { packageFile } from "../../runtime/package-file.ts";
import type { Lease } from "./dhcp-message.ts";
import type { Segment } from "./networks.ts";

export interface SegmentLease extends Lease {
  segment: Segment;
  mac: string;
}

export class Dhcp {
  readonly #log: Log;
  readonly #leases = new Map<string, SegmentLease[]>();
  #worker: Worker | undefined;

  constructor(log: Log) {
    this.#log = log;
  }

  /** Replaces a vm's leases. The thread runs only while there are any. */
  set(vmId: string, leases: SegmentLease[]): void {
    if (leases.length > 0) this.#leases.set(vmId, leases);
    else if (!this.#leases.delete(vmId)) return;
    if (this.#leases.size === 0) {
      void this.#worker?.terminate();
      this.#worker = undefined;
      return;
    }
    this.#worker ??= this.#startWorker();
    this.#worker.postMessage([...this.#leases.values()].flat());
  }

  #startWorker(): Worker {
    const warn = (cause: unknown): void => this.#log.warn({ cause: messageOf(cause) }, "cannot answer DHCP");
    const worker = new Worker(packageFile("dist/dhcp.worker.js")).on("message", warn).on("error", warn);
    return worker.on("exit", () => {
      if (this.#worker === worker) this.#worker = undefined;
    });
  }
}
