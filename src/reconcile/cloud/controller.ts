// Keeps what a cluster's host is asked for up to date, and says how far that has come.
import type { ClusterOrder } from "../../resources/cluster-link.ts";
import { no, type Verdict, withCondition, withReady, yes } from "../../resources/conditions.ts";
import { MachinePool, Network, Secret, Source } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import { Suspensions } from "../../resources/suspension.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { Change, View } from "../../store/view.ts";
import { type Controller, isDeleting, isRedeclared, watch } from "../controller.ts";
import { silenceVerdict } from "../hosts/unknown.ts";
import { Hosts, Machines, type StoredMachine, Strays, withInternal } from "../tables.ts";
import { clusterOrderOf, credentialsOf } from "./order.ts";
import { partsByCluster } from "./parts.ts";
import { Clusters, clusterOfPool, hostOfCluster, isCloud, Parts, type StoredCluster, secretKeyOf } from "./tables.ts";

function allClusters(view: View): string[] | undefined {
  return view.size(Clusters) > 0 ? Array.from(view.all(Clusters), ({ metadata }) => metadata.name) : undefined;
}

/** The machine's cluster, if it may have joined or left the load balancer. */
function balancerOf({ before, after }: Change<StoredMachine>, view: View): string[] | undefined {
  if (!isCloud(before?.status) && !isCloud(after?.status)) return undefined;
  const [old, present] = [before, after].map((machine) => {
    const { labels, deletionTimestamp } = machine?.metadata ?? {};
    return [labels, deletionTimestamp, machine?.internal?.made];
  });
  const cluster = clusterOfPool(view, after?.status.pool ?? before?.status.pool ?? "");
  return cluster && !sameJson(old, present) ? [cluster] : undefined;
}

function verdictOn(view: View, cluster: StoredCluster, order: ClusterOrder): Verdict {
  const host = hostOfCluster(cluster);
  if (!view.get(Hosts, host)) return no("HostAbsent", `host ${host} has not reported`);
  const silent = silenceVerdict(view, host);
  if (silent) return silent;
  const credentials = credentialsOf(view, cluster);
  if (typeof credentials === "string") return no("WaitingForSecret", credentials);
  const { observed, throttled, usable, carriedOut } = cluster.internal ?? {};
  if (observed?.problem) return no("Failed", observed.problem);
  const { drift } = observed ?? {};
  if (drift?.state === "Reported" || drift?.state === "Suspended") return no("Drifted", drift.summary);
  if (usable && carriedOut?.layout === order.layout) return yes("Built");
  if (throttled) return no("Throttled", throttled);
  return usable ? no("Updating", "its host is changing it") : no("Building", "its host is building it");
}

function withWanted(view: View, cluster: StoredCluster, order: ClusterOrder): StoredCluster {
  const old = cluster.internal?.wanted;
  const secret = view.get(Secret, secretKeyOf(cluster))?.metadata;
  const work = digestOf(order.order, order.layout, order.members, order.strays, Object.keys(order.releases));
  const terms = digestOf(order.pools, order.drift.mode, secret?.uid, secret?.generation);
  if (old?.work === work && old.terms === terms) return cluster;
  const revision = (old?.revision ?? 0) + (old?.work === work ? 0 : 1);
  return withInternal(cluster, { wanted: { revision, work, terms, pools: Object.keys(order.pools) } });
}

export const clusterController: Controller = {
  name: "cluster",
  watches: [
    watch(Clusters, ({ key }) => [key]),
    watch(MachinePool, (change) => {
      const cluster = (change.after ?? change.before)?.spec.cluster;
      return cluster && isRedeclared(change) ? [cluster] : undefined;
    }),
    watch(Parts, ({ before, after }) => {
      const row = after ?? before;
      return row && (row.part.sort === "subnet" || before?.due || after?.due) ? [row.cluster] : undefined;
    }),
    watch(Machines, balancerOf),
    ...[Secret, Network, Source].map((kind) =>
      watch(kind, (change, view) => (isRedeclared(change) ? allClusters(view) : undefined)),
    ),
    ...[Hosts, Strays, Suspensions].map((table) => watch(table, (_, view) => allClusters(view))),
  ],
  reconcile(draft, key, { clock }) {
    const stored = draft.get(Clusters, key);
    if (!stored || stored.internal?.gone) {
      for (const part of draft.find(partsByCluster, key)) draft.delete(part);
      return;
    }
    const order = clusterOrderOf(draft, stored);
    const { throttled } = stored.internal ?? {};
    const cluster = withCondition(
      withWanted(draft, stored, order),
      "Throttled",
      throttled ? yes("Throttled", throttled) : undefined,
      clock,
    );
    draft.put(isDeleting(cluster) ? cluster : withReady(cluster, verdictOn(draft, cluster, order), clock));
  },
};
