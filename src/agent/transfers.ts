// The copies of vms that this host is sending or receiving. They live only in memory: a move is never resumed.

import { type Duplex, duplexPair } from "node:stream";
import type { Driver } from "../drivers/driver.ts";
import type { MoveReport, VmAssignment } from "../resources/link.ts";
import type { Arrival } from "../resources/vm.ts";
import { type Log, messageOf } from "../runtime/log.ts";
import { moverOf } from "./act.ts";

interface Transfer {
  /** The number of the placement that the vm is being sent to. Absent while it is received. */
  to?: number;
  peer: Duplex;
  ended: Promise<void>;
  outcome?: MoveReport;
}

/** Two ends that close together, which those of a plain pair do not. */
function channel(): [Duplex, Duplex] {
  const [one, other] = duplexPair();
  one.on("error", () => {}).on("close", () => other.destroy());
  other.on("error", () => {}).on("close", () => one.destroy());
  return [one, other];
}

export class Transfers {
  readonly #log: Log;
  readonly #onOutcome: (vmId: string) => void;
  readonly #transfers = new Map<string, Transfer>();

  constructor(log: Log, onOutcome: (vmId: string) => void) {
    this.#log = log;
    this.#onOutcome = onOutcome;
  }

  has(vmId: string): boolean {
    return this.#transfers.has(vmId);
  }

  outcomeOf(vmId: string): MoveReport | undefined {
    return this.#transfers.get(vmId)?.outcome;
  }

  send(driver: Driver, { tags, leaving, config, shutdownTimeoutMs }: VmAssignment): Duplex {
    const departure = { live: leaving?.live === true, shutdownTimeoutMs, disks: config.disks.map(({ id }) => id) };
    return this.#start(tags.id, leaving?.to, (peer) => moverOf(driver).send(tags.id, departure, peer));
  }

  /** Never clears the way: a copy that is there may be the whole one that the old host has just vouched for. */
  receive(driver: Driver, arrival: Arrival): Duplex {
    return this.#start(arrival.tags.id, undefined, (peer) => moverOf(driver).receive(arrival, peer));
  }

  /** Ends the vm's transfer, unless it is the one to placement `wanted`. Resolves once it no longer touches the vm. */
  async endOther(vmId: string, wanted: number | undefined): Promise<void> {
    const transfer = this.#transfers.get(vmId);
    if (!transfer || (wanted !== undefined && transfer.to === wanted)) return;
    transfer.peer.destroy();
    await transfer.ended;
    this.#transfers.delete(vmId);
  }

  stop(): void {
    for (const { peer } of this.#transfers.values()) peer.destroy();
  }

  #start(vmId: string, to: number | undefined, run: (peer: Duplex) => Promise<void>): Duplex {
    if (this.#transfers.has(vmId)) throw new Error("the vm is being copied already");
    const [peer, outside] = channel();
    const finish = (outcome: MoveReport): void => {
      // The receiver's last word must get through, so it is the sender that hangs up.
      if (to === undefined) peer.end();
      else peer.destroy();
      if (to === undefined) this.#transfers.delete(vmId);
      transfer.outcome = outcome;
      this.#onOutcome(vmId);
    };
    const ended = run(peer).then(
      () => finish({ stage: "sent" }),
      (error) => {
        this.#log.warn({ vm: vmId, cause: messageOf(error) }, "a vm could not be copied");
        finish({ stage: "failed", message: messageOf(error) });
      },
    );
    const transfer: Transfer = { to, peer, ended };
    this.#transfers.set(vmId, transfer);
    return outside;
  }
}
