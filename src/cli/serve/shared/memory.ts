// What one of several servers keeps in its folder: what any host does, and which server has each pool's guests. Whoever
// leads after the database is lost is told, so that it does not make those guests anew.
import type { HostMemory } from "../../../agent/uplink.ts";
import type { StoredPool } from "../../../reconcile/capacity.ts";
import type { Bindings } from "../../../reconcile/hosts/home.ts";
import type { Orders } from "../../../resources/link.ts";
import { conditionOf } from "../../../resources/object.ts";
import { MachinePool } from "../../../resources/registry.ts";
import type { Claim } from "../../../resources/wire.ts";
import type { DurableState } from "../../../store/durable.ts";
import type { HostFile } from "../host-file.ts";

/** A pool that has never been ready has no guests, and may yet be bound to another server. */
function settledHostOf(pool: StoredPool | undefined): string | undefined {
  return pool && conditionOf(pool, "Ready")?.status === "True" ? pool.internal?.host : undefined;
}

export class ServerMemory implements HostMemory {
  readonly #file: HostFile;
  /** What the folder had at the start, until a leader has heard it. The store may say otherwise for want of it. */
  #untold: Bindings;

  constructor(file: HostFile, durable: DurableState) {
    this.#file = file;
    this.#untold = file.recall("bindings");
    this.#remember([...durable.all(MachinePool)] as StoredPool[]);
    durable.watch(MachinePool, (changes) =>
      this.#remember(
        changes.flatMap(({ before, after }) =>
          after && settledHostOf(after as StoredPool) !== settledHostOf(before as StoredPool)
            ? (after as StoredPool)
            : [],
        ),
      ),
    );
  }

  claim(): Required<Claim> {
    return { ...this.#file.claim(), bindings: [...new Map([...this.#file.recall("bindings"), ...this.#untold])] };
  }

  saw(revision: number): void {
    this.#untold = [];
    this.#file.saw(revision);
  }

  note(orders: Orders): void {
    this.#file.note(orders);
  }

  #remember(pools: StoredPool[]): void {
    const bindings = pools.flatMap((pool): Bindings => {
      const host = settledHostOf(pool);
      return host ? [[pool.metadata.name, host]] : [];
    });
    if (bindings.length > 0)
      this.#file.remember("bindings", [...new Map([...this.#file.recall("bindings"), ...bindings])]);
  }
}
