// Works out what a write would do, by doing it on a fork of the store and running the real controllers to rest.

import { isDeleting } from "../reconcile/controller.ts";
import { evictionEffect } from "../reconcile/moves/effects.ts";
import { Machines, type StoredMachine, type StoredVolume, Volumes } from "../reconcile/tables.ts";
import { specOf } from "../resources/kind.ts";
import { conditionOf, idOf, keyOf, refOf } from "../resources/object.ts";
import type { Plan, PlannedChange, PlannedEffect } from "../resources/plan.ts";
import { Intents } from "../resources/records.ts";
import { Machine } from "../resources/registry.ts";
import { sameJson } from "../resources/same-json.ts";
import { type Clock, forEachSliced } from "../runtime/clock.ts";
import type { Environment } from "../runtime/environment.ts";
import type { Store } from "../store/store.ts";
import type { View } from "../store/view.ts";
import { withCloudEffects } from "./cloud-effects.ts";
import { fieldChanges } from "./diff.ts";
import { Rehearsal } from "./rehearsal.ts";
import { withSetEffects } from "./set-effects.ts";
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
  if (after.internal?.outgrown && !before.internal?.outgrown)
    return { effect: "restart", detail: `not yet, since ${waitOf(after)}` };
  return resized ? { effect: "restart" } : undefined;
}

/** A placed machine goes on as it is while something that it now declares is missing. */
function newWait(before: StoredMachine, after: StoredMachine): Effect | undefined {
  const isNew = conditionOf(after, "Ready")?.reason === "Waiting" && waitOf(after) !== waitOf(before);
  return isNew ? { effect: "wait", detail: waitOf(after) } : undefined;
}

function waitOf(machine: StoredMachine): string | undefined {
  return conditionOf(machine, "Ready")?.message;
}

function whereabouts(machine: StoredMachine): string {
  const { pool } = machine.status;
  return pool ? `on pool ${pool}` : `its successor waits: ${waitOf(machine)}`;
}

function effectOn(view: View, before: StoredMachine | undefined, after: StoredMachine | undefined): Effect | undefined {
  if (before && isDeleting(before)) return undefined;
  if (before && (!after || isDeleting(after) || after.metadata.uid !== before.metadata.uid)) {
    const succeeded = (after && !isDeleting(after)) || view.get(Intents, idOf(refOf(before)))?.cause === "successor";
    // A machine that was never placed has nothing to lose by being replaced.
    if (!succeeded) return { effect: "destroy" };
    const successor = after && after.metadata.uid !== before.metadata.uid ? after : undefined;
    if (before.status.pool) return { effect: "replace", detail: successor && whereabouts(successor) };
  }
  if (!after) return undefined;
  if (before?.status.pool)
    return effectOnPlaced(before, after) ?? evictionEffect(before, after) ?? newWait(before, after);
  return after.status.pool ? { effect: "place", detail: after.status.pool } : { effect: "wait", detail: waitOf(after) };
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

/** Adds to `effects`, by object, what the rehearsal shows once it is at rest. */
async function noteEffects(rehearsal: Rehearsal, effects: Map<string, PlannedEffect>, clock: Clock): Promise<void> {
  const written = await rehearsal.rest();
  const { view } = rehearsal;
  await forEachSliced(clock, written, ([key, before]) => {
    const after = view.get(Machines, key);
    const effect = effectOn(view, before, after);
    const machine = before ?? after;
    if (effect && machine)
      effects.set(idOf(refOf(machine)), {
        ...refOf(machine),
        ...effect,
        disposable: specOf(Machine, machine).disposable,
      });
    // A wait can end, whereas a move that has ended still happened.
    else if (machine && effects.get(idOf(refOf(machine)))?.effect === "wait") effects.delete(idOf(refOf(machine)));
    // Later, a successor's volume may have the same name.
    for (const lost of before ? lostDisks(view, before, after) : [])
      if (!effects.has(idOf(lost))) effects.set(idOf(lost), lost);
  });
}

/** What the steps set going before any host has answered. The hold judges this. */
export async function effectsOf(
  store: Store,
  steps: readonly Step[],
  environment: Environment,
): Promise<PlannedEffect[]> {
  const rehearsal = new Rehearsal(store, steps, environment);
  const effects = new Map<string, PlannedEffect>();
  await noteEffects(rehearsal, effects, environment.clock);
  rehearsal.stop();
  return withCloudEffects(store.head, steps, withSetEffects(store.head, rehearsal.view, steps, [...effects.values()]));
}

/** A large set that rolls one member at a time takes a round for each. */
const LONGEST_FORECAST_MS = 5000;

/** What the steps come to in the end, if every host does as it is asked: room that is freed is then used. */
export async function planOf(
  store: Store,
  steps: readonly Step[],
  declared: number,
  environment: Environment,
): Promise<Plan> {
  const { clock } = environment;
  const changes: PlannedChange[] = [];
  await forEachSliced(clock, steps, (step) => changes.push(changeOf(step)));
  const rehearsal = new Rehearsal(store, steps, environment);
  const effects = new Map<string, PlannedEffect>();
  await noteEffects(rehearsal, effects, clock);
  const deadline = clock.elapsed() + LONGEST_FORECAST_MS;
  // Starting machines frees nothing, so that alone needs no answers.
  let goesOn =
    [...effects.values()].some(({ effect }) => effect !== "place") || changes.some(({ action }) => action !== "create");
  while (goesOn && clock.elapsed() < deadline) {
    goesOn = await rehearsal.answer();
    await noteEffects(rehearsal, effects, clock);
  }
  rehearsal.stop();
  const unchanged = declared - steps.filter(({ manifest }) => manifest).length;
  const all = withSetEffects(store.head, rehearsal.view, steps, [...effects.values()]);
  return { changes, effects: withCloudEffects(store.head, steps, all), unchanged, cutShort: goesOn || undefined };
}
