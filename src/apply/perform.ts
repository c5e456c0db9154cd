// Carries out a step that has been decided.
import { isDeleting } from "../reconcile/controller.ts";
import { deleteObject, manifestOf, newObject, redeclared, revived } from "../reconcile/lifecycle.ts";
import { released } from "../reconcile/release.ts";
import { describeOwner, idOf, keyOf, type Manifest, type Owner, type Resource } from "../resources/object.ts";
import type { Intent } from "../resources/records.ts";
import { kindOf } from "../resources/registry.ts";
import type { Environment } from "../runtime/environment.ts";
import { recordEvent, warning } from "../store/events.ts";
import type { Draft } from "../store/view.ts";
import type { Step } from "./steps.ts";

function keepIntent(draft: Draft, { ref }: Step, cause: Intent["cause"], owner: Owner, manifest: Manifest): void {
  draft.put<Intent>({ kind: "Intent", metadata: { name: idOf(ref) }, cause, owner, manifest: manifestOf(manifest) });
}

/** A parent restates its children by itself, and the API and the server's flags have no version to go back to. */
function noteForcedWrite(draft: Draft, step: Step, object: Resource, owner: Owner, { clock }: Environment): void {
  const hasVersion = owner.type === "source" || owner.type === "terraform";
  if (hasVersion && !step.intent && !isDeleting(object)) keepIntent(draft, step, "forced", owner, object);
  const what = step.action === "delete" ? "deleted" : "changed";
  recordEvent(draft, clock, object, warning("Forced", `${what} by force, against ${describeOwner(owner)}`));
}

/** Returns the object as the step leaves it, if there is one. */
export function perform(draft: Draft, step: Step, environment: Environment): Resource | undefined {
  const { ref, action, intent, forced } = step;
  const [manifest, owner] = [step.manifest as Manifest, step.owner as Owner];
  const object: Resource | undefined = draft.get(kindOf(ref), keyOf(ref));
  if (action === "none") return object;
  if (forced && object) noteForcedWrite(draft, step, object, owner, environment);
  if (intent && !forced) draft.delete(intent);
  if (action === "release") return object && draft.put(released(object));
  if (action === "delete") return object && deleteObject(draft, object, environment);
  if (action === "update" && object)
    return draft.put(redeclared(isDeleting(object) ? revived(object) : object, manifest, owner));
  if (object) deleteObject(draft, object, environment);
  const predecessor: Resource | undefined = object && draft.get(kindOf(ref), keyOf(ref));
  if (!predecessor) return draft.put(newObject(manifest, owner, environment));
  keepIntent(draft, step, "successor", owner, manifest);
  // The name passes to its new owner at once, so that a later commit can still change or prune the successor.
  return draft.put(redeclared(predecessor, predecessor, owner));
}
