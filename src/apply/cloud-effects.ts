// What a write does in a cloud, where nothing goes to a trash and a cluster's addresses never come back.
import { Clusters, isCloud } from "../reconcile/cloud/tables.ts";
import { Machines, Volumes } from "../reconcile/tables.ts";
import { keyOf } from "../resources/object.ts";
import type { PlannedEffect } from "../resources/plan.ts";
import type { View } from "../store/view.ts";
import type { Step } from "./steps.ts";

const NO_TRASH = "for good, since a cloud has no trash";

function judged(head: View, each: PlannedEffect): PlannedEffect {
  const { effect, disposable } = each;
  if (effect === "trash" && isCloud(head.get(Volumes, keyOf(each))?.internal?.disk))
    return { ...each, effect: "erase", detail: NO_TRASH, final: true };
  if ((effect !== "destroy" && effect !== "replace") || disposable || !isCloud(head.get(Machines, keyOf(each))?.status))
    return each;
  return { ...each, detail: each.detail ?? `its boot disk goes ${NO_TRASH}`, final: true };
}

/** `head` is as it stands before the write. */
export function withCloudEffects(head: View, steps: readonly Step[], effects: PlannedEffect[]): PlannedEffect[] {
  if (head.size(Clusters) === 0) return effects;
  const tornDown = steps
    .filter(({ ref, action }) => ref.kind === Clusters.kind && (action === "delete" || action === "replace"))
    .filter(({ ref }) => head.get(Clusters, ref.name)?.status.identity !== undefined)
    .map(({ ref }): PlannedEffect => ({ ...ref, effect: "destroy", detail: "with all that it made in the cloud" }));
  return [...effects.map((each) => judged(head, each)), ...tornDown];
}
