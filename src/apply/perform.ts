// Carries out a step that has been decided.
import { isDeleting } from "../reconcile/controller.ts";
import { putNew } from "../reconcile/hosts/home.ts";
import { deleteObject, manifestOf, newObject, redeclared, revived } from "../reconcile/lifecycle.ts";
import { released } from "../reconcile/release.ts";
import { idOf, keyOf, type Manifest, type Owner, type Resource } from "../resources/object.ts";
import type { Intent } from "../resources/records.ts";
import { kindOf } from "../resources/registry.ts";
import type { Environment } from "../runtime/environment.ts";
import type { Draft } from "../store/view.ts";
import { noteForcedWrite } from "./forced.ts";
import type { Step } from "./steps.ts";

/** Returns the object as the step leaves it, if there is one. */
export function perform(draft: Draft, step: Step, environment: Environment): Resource | undefined {
  const { ref, action, intent, forced } = step;
  const [manifest, owner] = [step.manifest as Manifest, step.owner as Owner];
  const object: Resource | undefined = draft.get(kindOf(ref), keyOf(ref));
  if (action === "none") return object;
  if (forced) noteForcedWrite(draft, step, object, environment.clock);
  if (intent && !forced) draft.delete(intent);
  if (action === "release") return object && draft.put(released(object));
  if (action === "delete") return object && deleteObject(draft, object, environment);
  if (action === "update" && object)
    return draft.put(redeclared(isDeleting(object) ? revived(object) : object, manifest, owner));
  if (object) deleteObject(draft, object, environment);
  const predecessor: Resource | undefined = object && draft.get(kindOf(ref), keyOf(ref));
  if (!predecessor) return putNew(draft, newObject(manifest, owner, environment));
  const metadata = { name: idOf(ref) };
  draft.put<Intent>({ kind: "Intent", metadata, cause: "successor", owner, manifest: manifestOf(manifest) });
  // The name passes to its new owner at once, so that a later commit can still change or prune the successor.
  return draft.put(redeclared(predecessor, predecessor, owner));
}

export function* performAll(draft: Draft, steps: readonly Step[], environment: Environment): Generator<void, void> {
  for (const step of steps) {
    perform(draft, step, environment);
    yield;
  }
}
