// What a set's status says. It is Ready when all its replicas are up to date and ready, and else names what it waits for.
import { no, type Verdict, withReady, withStatus, yes } from "../../resources/conditions.ts";
import { specOf } from "../../resources/kind.ts";
import { APPROVE_ANNOTATION } from "../../resources/kinds/machine-set.ts";
import { conditionOf } from "../../resources/object.ts";
import { MachineSet } from "../../resources/registry.ts";
import type { Clock } from "../../runtime/clock.ts";
import { recordEvent, warning } from "../../store/events.ts";
import type { Draft } from "../../store/view.ts";
import { type Census, type Cohort, countOf } from "./cohorts.ts";
import type { StoredSet } from "./members.ts";
import type { Template } from "./template.ts";

/** A member with one of these reasons will not become ready by waiting. */
const STUCK = new Set(["Unschedulable", "Failed", "CrashLoop", "Lost"]);
/** Any other is given this long before the rollout counts as stalled. It goes on all the same if the member recovers. */
const PATIENCE_MS = 10 * 60_000;
const WARNED = new Set(["RolloutStalled", "NeedsApproval"]);

const isCurrent = ({ update }: Cohort): boolean => update === "none";
const isUp = ({ standing }: Cohort): boolean => standing === "ready";

function obstacleVerdict(set: StoredSet, cohorts: Cohort[], { waits, mayRestart }: Template): Verdict | undefined {
  if (waits.length > 0) return no("Waiting", waits.join("; "));
  const unapproved = countOf(cohorts, ({ obstacle }) => obstacle === "NeedsApproval");
  if (unapproved > 0) {
    const how = `annotate the set with ${APPROVE_ANNOTATION}: "${set.status.revision}"`;
    return no("NeedsApproval", `outdated members are not disposable (${unapproved}); to replace them, ${how}`);
  }
  const surplus = countOf(cohorts) > specOf(MachineSet, set).replicas;
  if (cohorts.some(({ obstacle, sample }) => obstacle === "Protected" || (surplus && sample.spec.protect)))
    return no("Protected", "members that have to go are protected; set template.spec.protect to false");
  if (!mayRestart && cohorts.some((cohort) => cohort.update === "resize" && isUp(cohort)))
    return no("RolloutStalled", "members have to restart for their new size, but maxUnavailable is 0");
  return undefined;
}

function progressVerdict(set: StoredSet, cohorts: Cohort[], now: number): Verdict & { stallsInMs?: number } {
  const { replicas } = specOf(MachineSet, set);
  const done = countOf(cohorts, (cohort) => isCurrent(cohort) && isUp(cohort));
  if (done === replicas && countOf(cohorts) === replicas) return yes("Available");
  const rolling = !cohorts.every(isCurrent);
  const progress = `${done} of ${replicas} members are ${rolling ? "up to date and " : ""}ready`;
  const laggards = cohorts.filter((cohort) => !isUp(cohort));
  const laggard = (laggards.find(isCurrent) ?? laggards[0])?.sample;
  const ready = laggard && conditionOf(laggard, "Ready");
  if (!laggard || !ready) return no(rolling ? "RollingOut" : "Scaling", progress);
  const cause = `Machine ${laggard.metadata.name}: ${ready.message}`;
  if (!rolling) return no("Scaling", `${progress}; ${cause}`);
  const message = `${progress}; the rollout waits for ${cause}`;
  const stallsInMs = STUCK.has(ready.reason) ? 0 : Date.parse(ready.lastTransitionTime) + PATIENCE_MS - now;
  return stallsInMs > 0 ? { ...no("RollingOut", message), stallsInMs } : no("RolloutStalled", message);
}

/** Returns how soon it would say something else if nothing happened. */
export function storeStatus(
  draft: Draft,
  set: StoredSet,
  census: Census,
  template: Template,
  clock: Clock,
): number | undefined {
  const { cohorts, lost } = census;
  const counted = withStatus(set, {
    replicas: countOf(cohorts),
    readyReplicas: countOf(cohorts, isUp),
    updatedReplicas: countOf(cohorts, isCurrent),
    lostReplicas: lost.length || undefined,
  });
  const progress = progressVerdict(set, cohorts, clock.now());
  const verdict = obstacleVerdict(set, cohorts, template) ?? progress;
  draft.put(withReady(counted, verdict, clock));
  if (WARNED.has(verdict.reason) && conditionOf(set, "Ready")?.reason !== verdict.reason)
    recordEvent(draft, clock, set, warning(verdict.reason, verdict.message));
  return progress.stallsInMs;
}
