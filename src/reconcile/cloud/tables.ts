// What the controllers keep about clusters.
import type { ClusterOrder, ClusterPart } from "../../resources/cluster-link.ts";
import type { VmDrift } from "../../resources/drift.ts";
import { type ResourceOf, specOf } from "../../resources/kind.ts";
import { CLOUD_DRIVER, Cluster } from "../../resources/kinds/cluster.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import { keyOf } from "../../resources/object.ts";
import { defineTable, type Row } from "../../resources/records.ts";
import { MachinePool } from "../../resources/registry.ts";
import { defineIndex, type View } from "../../store/view.ts";
import { Volumes } from "../tables.ts";

export type StoredCluster = ResourceOf<typeof Cluster> & {
  internal?: {
    /** `work` covers what makes a new order, and `terms` all else that its host has to hear of. */
    wanted?: { revision: number; work: string; terms: string; pools: string[] };
    /** Its host has said what the cloud has, since the store was last lost or restored. */
    surveyed?: true;
    /** Machines can be put in it. */
    usable?: true;
    observed?: { revision: number; layout: string; problem?: string; drift?: VmDrift };
    carriedOut?: ClusterOrder["drift"]["carriedOut"];
    throttled?: string;
    /** It has been torn down. */
    gone?: true;
  };
};
export const Clusters = defineTable<StoredCluster>("Cluster");

/** Something that a driver may have made in a cluster. The row stays until the host confirms that it is gone. */
export interface Part extends Row {
  kind: "ClusterPart";
  cluster: string;
  part: ClusterPart;
  /** The vm that first needed it. If the cloud refuses that, the part goes too. */
  madeFor: string;
  refused?: true;
  /** Its host is ordered to remove it. */
  due?: true;
}
export const Parts = defineTable<Part>("ClusterPart");

/** A pool could not make a machine's vm, and is not asked again for a while. */
export interface Refusal extends Row {
  kind: "Refusal";
  /** The machine's key, and a digest of all that it asked for. */
  machine: string;
  asked: string;
  pool: string;
  message: string;
  until: number;
}
export const Refusals = defineTable<Refusal>("Refusal");

export function isCloud(site: { driver?: string } | undefined): boolean {
  return site?.driver === CLOUD_DRIVER;
}

export function hostOfCluster({ spec }: StoredCluster): string {
  return spec.host ?? SERVER_HOST;
}

export function secretKeyOf(cluster: StoredCluster): string {
  const { secret: name, namespace } = specOf(Cluster, cluster).huawei.credentials;
  return keyOf({ namespace, name });
}

export const clustersBySecret = defineIndex(
  Clusters,
  (cluster) => [secretKeyOf(cluster)],
  ({ spec }) => spec,
);

export function clusterOfPool(view: View, pool: string): string | undefined {
  return view.get(MachinePool, pool)?.spec.cluster;
}

export const poolsByCluster = defineIndex(
  MachinePool,
  ({ spec }) => (spec.cluster ? [spec.cluster] : []),
  ({ spec }) => spec,
);

/** Only its pool says which cluster a disk is in, so such a pool stays until its volumes have gone. */
export const volumesByCloudPool = defineIndex(
  Volumes,
  ({ internal }) => (internal?.disk && isCloud(internal.disk) ? [internal.disk.pool] : []),
  ({ internal }) => internal?.disk,
);
