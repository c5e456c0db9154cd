// Which commits wait for `drover approve`.
import { hash } from "node:crypto";
import type { ResourceOf } from "../resources/kind.ts";
import { describeRef } from "../resources/object.ts";
import type { PlannedEffect } from "../resources/plan.ts";
import type { Source } from "../resources/registry.ts";
import { type Clock, forEachSliced } from "../runtime/clock.ts";

export type Hold = NonNullable<ResourceOf<typeof Source>["status"]["hold"]>;

const MOST_MACHINES = 10;
const MOST_MACHINES_IF_OVER_HALF = 2;
const EFFECTS_SHOWN = 100;

export interface Stakes {
  revision: string;
  effects: readonly PlannedEffect[];
  /** How many machines the source has, the members of its sets among them, before the commit. */
  machines: number;
  leavesEmpty: boolean;
}

function reasonsToHold({ effects: all, machines, leavesEmpty }: Stakes): string[] {
  const effects = all.filter(({ rolling }) => !rolling);
  const reasons: string[] = [];
  const harmed = effects.filter(
    ({ kind, effect }) => kind === "Machine" && (effect === "destroy" || effect === "replace" || effect === "restart"),
  ).length;
  if (harmed > MOST_MACHINES) {
    reasons.push(`it would destroy or restart ${harmed} machines, more than ${MOST_MACHINES}`);
  } else if (harmed > MOST_MACHINES_IF_OVER_HALF && harmed > machines / 2) {
    reasons.push(`it would destroy or restart ${harmed} machines, over half of the source's ${machines}`);
  }
  const [replaced, ...others] = effects.filter(({ effect, disposable }) => effect === "replace" && !disposable);
  if (replaced) {
    const rest = others.length > 0 ? ` and ${others.length} more that are` : ", which is";
    reasons.push(`it would replace ${describeRef(replaced)}${rest} not disposable`);
  }
  for (const cluster of effects.filter(({ kind }) => kind === "Cluster"))
    reasons.push(`it would tear down ${describeRef(cluster)}`);
  const [lost, ...moreLost] = effects.filter(({ final }) => final);
  if (lost) {
    const rest = moreLost.length > 0 ? ` and of ${moreLost.length} more` : "";
    reasons.push(`it would lose the disk of ${describeRef(lost)}${rest} for good, since a cloud has no trash`);
  }
  if (leavesEmpty) reasons.push("it would leave the source empty");
  return reasons;
}

/** Undefined if the commit may go ahead. The digest covers the commit and all its damage, and so does an approval. */
export async function holdFor(stakes: Stakes, clock: Clock): Promise<Hold | undefined> {
  const reasons = reasonsToHold(stakes);
  if (reasons.length === 0) return undefined;
  const aboutObjects: string[] = [];
  const aboutDisks: string[] = [];
  await forEachSliced(clock, stakes.effects, (each) => {
    const { effect, rolling } = each;
    if (rolling || effect === "place" || effect === "wait") return;
    (effect === "trash" || effect === "erase" ? aboutDisks : aboutObjects).push([effect, describeRef(each)].join(" "));
  });
  await forEachSliced(clock, [aboutObjects, aboutDisks], (lines) => lines.sort());
  const lines = aboutObjects.concat(aboutDisks);
  const { revision } = stakes;
  const digest = hash("sha256", JSON.stringify([revision, reasons, lines]));
  return { revision, reasons, effects: lines.slice(0, EFFECTS_SHOWN), effectCount: lines.length, digest };
}
