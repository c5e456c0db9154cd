// Works out what a write would do, by doing it on a fork of the store and running the real controllers to rest.
import { isDeleting } from "../reconcile/controller.ts";
import { CONTROLLERS } from "../reconcile/controllers.ts";
import { evictionEffect } from "../reconcile/moves/effects.ts";
import { Reconciler } from "../reconcile/reconciler.ts";
import { Machines, type StoredMachine, type StoredVolume, Volumes } from "../reconcile/tables.ts";
import { specOf } from "../resources/kind.ts";
import { conditionOf, idOf, keyOf, refOf } from "../resources/object.ts";
import type { PlannedChange, PlannedEffect } from "../resources/plan.ts";
import { Intents } from "../resources/records.ts";
import { Machine } from "../resources/registry.ts";
import { sameJson } from "../resources/same-json.ts";
import { forEachSliced } from "../runtime/clock.ts";
import type { Environment } from "../runtime/environment.ts";
import type { Store } from "../store/store.ts";
import type { View } from "../store/view.ts";
import { fieldChanges } from "./diff.ts";
import { perform } from "./perform.ts";
import type { Step } from "./steps.ts";

export function changeOf({ ref, action, before, manifest }: Step): PlannedChange {
  const compared = before && manifest && action !== "create";
  return {
    ...ref,
    action: action as PlannedChange["action"],
    fields: compared ? fieldChanges(before, manifest) : undefined,
  };
}

type Effect = Pick<PlannedEffect, "effect" | "detail">;

function effectOnPlaced(before: StoredMachine, after: StoredMachine): Effect | undefined {
  const [old, present] = [before.internal?.wanted, after.internal?.wanted];
  if (old?.order !== "keep" || present?.order !== "keep" || old.power === "Off") return undefined;
  if (present.power === "Off") return { effect: "stop" };
  const resized = !sameJson(old.config.size, present.config.size) || old.config.egress !== present.config.egress;
  // One that waits for room restarts as soon as there is some, with nobody asked.
  return resized || (after.internal?.outgrown && !before.internal?.outgrown) ? { effect: "restart" } : undefined;
}

function effectOn(view: View, before: StoredMachine | undefined, after: StoredMachine | undefined): Effect | undefined {
  if (before && isDeleting(before)) return undefined;
  if (before && (!after || isDeleting(after) || after.metadata.uid !== before.metadata.uid)) {
    const succeeded = (after && !isDeleting(after)) || view.get(Intents, idOf(refOf(before)))?.cause === "successor";
    // A machine that was never placed has nothing to lose by being replaced.
    if (!succeeded) return { effect: "destroy" };
    if (before.status.pool) return { effect: "replace" };
  }
  if (!after) return undefined;
  if (before?.status.pool) return effectOnPlaced(before, after) ?? evictionEffect(before, after);
  return after.status.pool
    ? { effect: "place", detail: after.status.pool }
    : { effect: "wait", detail: conditionOf(after, "Ready")?.message };
}

/** The ephemeral disks that the machine would stop declaring, or take with it. */
function* lostDisks(view: View, before: StoredMachine, after: StoredMachine | undefined): Iterable<PlannedEffect> {
  const [old, present] = [before.internal?.wanted, after?.internal?.wanted];
  if (old?.order !== "keep") return;
  for (const disk of old.config.disks) {
    if (present?.order === "keep" && present.config.disks.some(({ id }) => id === disk.id)) continue;
    const volume: StoredVolume | undefined = view.get(Volumes, keyOf(disk));
    if (volume?.metadata.owner?.type === "parent")
      yield { ...refOf(volume), effect: volume.internal?.disposable ? "erase" : "trash" };
  }
}

export async function effectsOf(
  store: Store,
  steps: readonly Step[],
  environment: Environment,
): Promise<PlannedEffect[]> {
  const fork = store.fork();
  const touched = new Map<string, StoredMachine | undefined>();
  fork.onWrite((changes) => {
    for (const { kind, key, before } of changes)
      if (kind === Machines.kind && !touched.has(key)) touched.set(key, before as StoredMachine | undefined);
  });
  const reconciler = new Reconciler(environment, fork, CONTROLLERS);
  fork.write((draft) => {
    for (const step of steps) perform(draft, step, environment);
  });
  await reconciler.idle();
  reconciler.stop();
  const effects: PlannedEffect[] = [];
  await forEachSliced(environment.clock, touched, ([key, before]) => {
    const after = fork.head.get(Machines, key);
    const effect = effectOn(fork.head, before, after);
    const machine = before ?? after;
    if (effect && machine)
      effects.push({ ...refOf(machine), ...effect, disposable: specOf(Machine, machine).disposable });
    if (before) effects.push(...lostDisks(fork.head, before, after));
  });
  return effects;
}
