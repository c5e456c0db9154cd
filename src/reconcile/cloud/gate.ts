// The clusters of one connected host. As with the host itself, a cluster's inventory comes before any work in it.
import { type ClusterReport, clusterDriverName } from "../../resources/cluster-link.ts";
import { CLOUD_DRIVER } from "../../resources/kinds/cluster.ts";
import type { Orders } from "../../resources/link.ts";
import type { Change, Draft, View } from "../../store/view.ts";
import { clusterOrderOf } from "./order.ts";
import { recordSurvey } from "./reports.ts";
import { Clusters, clusterOfPool, hostOfCluster, isCloud, type StoredCluster } from "./tables.ts";

/** The host that has to hear of the change. */
export function hostToTell({ before, after }: Change<StoredCluster>): string | undefined {
  const cluster = after ?? before;
  return cluster && before?.internal?.wanted !== after?.internal?.wanted ? hostOfCluster(cluster) : undefined;
}

export class ClusterGate {
  readonly #host: string;
  readonly #changed = new Set<string>();
  /** The uids of those whose inventory has been recorded on this connection. */
  readonly #surveyed = new Set<string>();

  constructor(host: string) {
    this.#host = host;
  }

  changed(name: string): void {
    this.#changed.add(name);
  }

  allChanged(view: View): void {
    for (const cluster of view.all(Clusters))
      if (hostOfCluster(cluster) === this.#host) this.changed(cluster.metadata.name);
  }

  /** Returns whether the cluster's vms and disks may now be given their orders. */
  takeSurvey(draft: Draft, report: ClusterReport): boolean {
    const counts = recordSurvey(draft, this.#host, report);
    if (counts) this.#surveyed.add(report.uid);
    return counts;
  }

  takeOrders(view: View): Orders["clusters"] {
    if (this.#changed.size === 0) return undefined;
    const names = [...this.#changed];
    this.#changed.clear();
    return names.map((name) => {
      const cluster = view.get(Clusters, name);
      if (!cluster || hostOfCluster(cluster) !== this.#host || cluster.internal?.gone)
        return { order: "forget", driver: CLOUD_DRIVER, name };
      const order = clusterOrderOf(view, cluster);
      return this.#surveyed.has(order.uid) ? order : { ...order, order: "survey" };
    });
  }

  /** The name that the host knows the site's driver by. Undefined while its cluster is not open for work. */
  driverAt(view: View, site: { driver: string; pool?: string }): string | undefined {
    if (!isCloud(site)) return site.driver;
    const cluster = view.get(Clusters, clusterOfPool(view, site.pool ?? "") ?? "");
    const isOpen = cluster && this.#surveyed.has(cluster.metadata.uid);
    return isOpen ? clusterDriverName(site.driver, cluster.metadata.name) : undefined;
  }

  /** The order as the host can take it, or none. */
  admitted<Order extends { driver: string }>(view: View, order: Order | undefined, pool: string | undefined): Order[] {
    if (!order || !isCloud(order)) return order ? [order] : [];
    const driver = this.driverAt(view, { driver: order.driver, pool });
    return driver ? [{ ...order, driver }] : [];
  }
}
