// Tells drift in a cluster from work that is still to be done, and withholds consent where healing is not wanted.
import type { Consent, Departure } from "../drivers/cluster-driver.ts";
import type { ClusterOrder } from "../resources/cluster-link.ts";
import { type DriftState, hasEnded, type VmDrift } from "../resources/drift.ts";
import type { Random } from "../runtime/random.ts";

const MOST_NAMED = 10;

export class ClusterDrift {
  /** The latest episode, which may have ended. */
  latest: VmDrift | undefined;
  readonly #random: Random;
  #carriedOut: ClusterOrder["drift"]["carriedOut"];
  #found: Departure[] = [];

  constructor(random: Random) {
    this.#random = random;
  }

  /** For one attempt, during which the driver may get a newer order. That is carried out in full, whatever the mode. */
  begin(newest: () => ClusterOrder): Consent {
    const done = this.#carriedOut ?? newest().drift.carriedOut;
    this.#found = [];
    return (departure) => {
      const { revision, layout, drift } = newest();
      const isDrift = departure.ofMembers ? done?.revision === revision : done?.layout === layout;
      if (isDrift) this.#found.push(departure);
      return !isDrift || drift.mode === "Heal";
    };
  }

  end({ revision, layout, drift: { mode } }: ClusterOrder, hasFailed: boolean): void {
    if (!hasFailed) this.#carriedOut = { revision, layout };
    const open = this.latest && !hasEnded(this.latest) ? this.latest : undefined;
    const healing: DriftState = hasFailed ? "Blocked" : "Healed";
    if (this.#found.length === 0) {
      if (open && !hasFailed) this.latest = { ...open, state: open.state === "Blocked" ? "Healed" : "Resolved" };
      return;
    }
    const named = this.#found.slice(0, MOST_NAMED);
    const more = this.#found.length - named.length;
    this.latest = {
      id: open?.id ?? this.#random.uuid(),
      revision,
      summary: named.map(({ summary }) => summary).join(", and ") + (more > 0 ? `, and ${more} more` : ""),
      fields: named.map(({ path, declared, actual }) => ({ path, declared, actual })),
      state: mode === "Heal" ? healing : mode === "Report" ? "Reported" : "Suspended",
    };
  }
}
