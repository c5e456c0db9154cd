// Records what a host says of a cluster. It is heard only about those that it serves.

import type { ClusterReport } from "../../resources/cluster-link.ts";
import { withStatus } from "../../resources/conditions.ts";
import { describeField, hasEnded, type VmDrift } from "../../resources/drift.ts";
import { CLOUD_DRIVER } from "../../resources/kinds/cluster.ts";
import { refOf } from "../../resources/object.ts";
import { sameJson } from "../../resources/same-json.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { Site } from "../../scheduler/constraints.ts";
import { recordEvent, warning } from "../../store/events.ts";
import type { Draft } from "../../store/view.ts";
import { policyFor } from "../drift/policy.ts";
import { openDriftOf, REPORTED, recordDrift, restate, type Standing, suspended } from "../drift/record.ts";
import { replaceStrays } from "../link/inventory.ts";
import { withInternal } from "../tables.ts";
import { clusterOrderOf } from "./order.ts";
import { confirmRelease } from "./parts.ts";
import { Clusters, clusterOfPool, hostOfCluster, isCloud, type StoredCluster } from "./tables.ts";

type Outcome = NonNullable<ClusterReport["outcome"]>;

const RESOLVED: Standing = { state: "Resolved", note: "it is again as declared" };
const NO_FACTS = { vpc: undefined, subnet: undefined, natAddress: undefined, endpoint: undefined, members: undefined };

function served(draft: Draft, host: string, { name, uid }: ClusterReport): StoredCluster | undefined {
  const cluster = draft.get(Clusters, name);
  return cluster?.metadata.uid === uid && hostOfCluster(cluster) === host ? cluster : undefined;
}

function standingOf(draft: Draft, cluster: StoredCluster, { state }: VmDrift, problem?: string): Standing {
  if (state === "Reported") return REPORTED;
  if (state === "Suspended") return suspended(policyFor(draft, refOf(cluster), cluster.metadata.owner).suspension);
  if (state === "Blocked") return { state, note: `drover keeps trying to heal it: ${problem}` };
  return state === "Healed" ? { state, note: "drover put it back" } : RESOLVED;
}

function recordClusterDrift(
  draft: Draft,
  cluster: StoredCluster,
  { drift: seen, problem }: Outcome,
  clock: Clock,
): void {
  const object = refOf(cluster);
  const before = cluster.internal?.observed?.drift;
  if (!seen || (hasEnded(seen) && sameJson(seen, before))) {
    const open = openDriftOf(draft, "reality", object);
    if (open && !problem) restate(draft, clock, open, RESOLVED);
    return;
  }
  const { summary, fields } = seen;
  if (seen.id !== before?.id || summary !== before.summary)
    recordEvent(draft, clock, cluster, warning("Drift", `${summary} (${fields.map(describeField).join("; ")})`));
  const drift = recordDrift(draft, clock, { level: "reality", object, summary, fields }, cluster.metadata.owner);
  restate(draft, clock, drift, standingOf(draft, cluster, seen, problem));
}

function replaceStraysOf(
  draft: Draft,
  cluster: StoredCluster,
  inventory: NonNullable<ClusterReport["inventory"]>,
): void {
  const { name } = cluster.metadata;
  const isHere = (site: Required<Site>): boolean => isCloud(site) && (clusterOfPool(draft, site.pool) ?? name) === name;
  replaceStrays(draft, hostOfCluster(cluster), [{ name: CLOUD_DRIVER, ...inventory }], isHere);
}

/** Fixes the cluster's identity, before anything is made under it. Returns whether the report counts. */
export function recordSurvey(draft: Draft, host: string, report: ClusterReport): boolean {
  const cluster = served(draft, host, report);
  if (!cluster || !report.inventory) return false;
  const { identity } = clusterOrderOf(draft, cluster);
  if (report.identity !== identity) return false;
  replaceStraysOf(draft, cluster, report.inventory);
  const observed = cluster.internal?.observed && { ...cluster.internal.observed, problem: undefined };
  draft.put(withInternal(withStatus(cluster, { identity }), { surveyed: true, observed }));
  return true;
}

export function recordClusterReport(draft: Draft, host: string, report: ClusterReport, clock: Clock): void {
  const stored = served(draft, host, report);
  const { wanted, observed, carriedOut } = stored?.internal ?? {};
  if (!stored || !wanted || report.revision > wanted.revision) return;
  const { revision, outcome, throttled } = report;
  const cluster = withInternal(stored, { throttled });
  if (!outcome) return void draft.put(cluster);
  const { layout, facts, problem, drift, released = [], tornDown } = outcome;
  if (tornDown && clusterOrderOf(draft, stored).order === "destroy") {
    replaceStraysOf(draft, cluster, { vms: [], disks: [] });
    return void draft.put(withInternal(cluster, { gone: true }));
  }
  // The cloud's request id differs each time, and only a new cause is worth an event.
  const [cause, oldCause] = [problem, observed?.problem].map((text) => text?.replace(/ \(request id .*\)$/, ""));
  if (problem && cause !== oldCause) recordEvent(draft, clock, cluster, warning("Failed", problem));
  recordClusterDrift(draft, cluster, outcome, clock);
  // Only an answer to the newest order: since an older one, the part may have been made again.
  for (const key of revision === wanted.revision ? released : []) confirmRelease(draft, report.name, key);
  const isWhole = facts && !problem && (!drift || hasEnded(drift));
  const known = Object.entries(facts ?? {}).filter(([, value]) => value !== undefined);
  draft.put(
    withInternal(withStatus(cluster, { ...(isWhole && NO_FACTS), ...Object.fromEntries(known) }), {
      observed: { revision, layout, problem, drift },
      usable: facts && true,
      carriedOut: problem ? carriedOut : { revision, layout },
    }),
  );
}
