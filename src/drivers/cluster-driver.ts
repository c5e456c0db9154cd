// What the agent asks of a cloud's driver besides vms and disks. It has one such driver for each Cluster.
import type { ClusterFacts, ClusterOrder, ClusterPart } from "../resources/cluster-link.ts";
import type { DriftField } from "../resources/drift.ts";
import type { Environment } from "../runtime/environment.ts";
import type { Driver, Inventory } from "./driver.ts";

/** One way in which the cloud differs from the order. */
export interface Departure extends DriftField {
  summary: string;
  /** Whether it is about the load balancer's members, which change without the layout. */
  ofMembers?: true;
}

/** Is asked before each change, which is left undone if it returns false. */
export type Consent = (departure: Departure) => boolean;

export interface Built {
  /** Absent if machines cannot be put in the cluster. */
  facts?: ClusterFacts;
  /** One part that fails does not hold up the others. */
  problems: string[];
}

export interface ClusterDriver extends Driver {
  /** Takes a newer order for the same cluster and identity. It holds for every later call. */
  follow(order: ClusterOrder): void;
  /** The inventory, with nothing missing that an earlier process made. Rejects if the cluster must not be built. */
  survey(): Promise<Inventory>;
  /** Makes the cloud match the order. Without `afresh`, it may go by what it saw last. */
  build(consent: Consent, afresh: boolean): Promise<Built>;
  release(parts: ClusterPart[]): Promise<void>;
  /** Removes all that the cluster owns. Rejects, before it removes anything, while it has a vm or disk. */
  tearDown(): Promise<void>;
}

/** `onThrottled` is told why calls wait, and told again without a cause once none does. */
export type OpenCluster = (
  environment: Environment,
  order: ClusterOrder,
  onThrottled: (cause?: string) => void,
) => Promise<ClusterDriver>;
