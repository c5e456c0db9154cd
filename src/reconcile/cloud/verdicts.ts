// What a cluster means for the pools in it, and for its own deletion.
import { no, type Verdict, yes } from "../../resources/conditions.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import { conditionOf } from "../../resources/object.ts";
import type { View } from "../../store/view.ts";
import type { StoredPool } from "../capacity.ts";
import { isDeleting } from "../controller.ts";
import { Clusters, hostOfCluster, type StoredCluster } from "./tables.ts";

export function cloudPoolVerdict(view: View, { metadata, spec }: StoredPool): Verdict {
  const cluster = view.get(Clusters, spec.cluster ?? "");
  const wait = (why: string): Verdict => no("WaitingForCluster", `Cluster ${spec.cluster} ${why}`);
  if (!cluster) return wait("does not exist");
  if (isDeleting(cluster)) return wait("is being deleted");
  if (hostOfCluster(cluster) !== (spec.host ?? SERVER_HOST)) return wait("has another spec.host than the pool");
  const { usable, wanted } = cluster.internal ?? {};
  if (usable && wanted?.pools.includes(metadata.name)) return yes("ClusterReady");
  return wait(`is not ready: ${conditionOf(cluster, "Ready")?.message ?? "it has just been declared"}`);
}

/** Whether the cloud may have guests that the store has not heard of. */
export function awaitsSurvey(view: View, { spec }: StoredPool): boolean {
  return spec.cluster !== undefined && !view.get(Clusters, spec.cluster)?.internal?.surveyed;
}

/** What a deleted cluster waits for in the cloud. Nothing is made there before it has an identity. */
export function teardownWait({ status, internal }: StoredCluster): string | undefined {
  if (status.identity === undefined || internal?.gone) return undefined;
  const cause = internal?.throttled ?? internal?.observed?.problem;
  return `waiting for what it has in the cloud to be removed${cause ? `: ${cause}` : ""}`;
}
