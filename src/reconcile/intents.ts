// Brings back an owner's version: after a forced write if its source heals, and once a predecessor has gone.
import { specOf } from "../resources/kind.ts";
import { idOf, keyOf, type Resource, refOf } from "../resources/object.ts";
import { type Intent, Intents } from "../resources/records.ts";
import { KINDS, kindOf, Source } from "../resources/registry.ts";
import { normal, recordEvent } from "../store/events.ts";
import type { View } from "../store/view.ts";
import { type Controller, isDeleting, isRedeclared, watch } from "./controller.ts";
import { canRevive } from "./finalizers.ts";
import { ownerTerm } from "./indexes.ts";
import { newObject, redeclared, revived, sameLabels, sameMeaning } from "./lifecycle.ts";
import { intentsByOwner } from "./release.ts";

function shouldRestore(view: View, { cause, owner }: Intent): boolean {
  if (cause === "successor") return true;
  const source = owner.type === "source" ? view.get(Source, owner.name) : undefined;
  return source !== undefined && !isDeleting(source) && specOf(Source, source).drift === "Heal";
}

/** A volume that was forced to grow stays grown. */
function canRestore(view: View, object: Resource, { manifest }: Intent): boolean {
  if (isDeleting(object) && !canRevive(view, object)) return false;
  const kind = kindOf(object);
  return !kind.checkChange?.(specOf(kind, object), specOf(kind, manifest)).length;
}

export const intentController: Controller = {
  name: "intent",
  watches: [
    watch(Intents, ({ key, after }) => after && [key]),
    watch(Source, (change, view) =>
      isRedeclared(change) ? view.keys(intentsByOwner, ownerTerm({ type: "source", name: change.key })) : undefined,
    ),
    ...KINDS.map((kind) =>
      watch(kind, ({ before, after }, view) => {
        if (
          !before ||
          view.size(Intents) === 0 ||
          (before.spec === after?.spec && before.metadata.labels === after.metadata.labels)
        )
          return;
        return [idOf(refOf(before))];
      }),
    ),
  ],
  reconcile(draft, id, context) {
    const intent = draft.get(Intents, id);
    if (!intent) return;
    const { manifest, owner, cause } = intent;
    const object = draft.get(kindOf(manifest), keyOf(manifest.metadata));
    if (object && !isDeleting(object) && sameMeaning(object, manifest) && sameLabels(object, manifest))
      return void draft.delete(intent);
    if (!shouldRestore(draft, intent) || (object && (cause === "successor" || !canRestore(draft, object, intent))))
      return;
    const restored = draft.put(
      object ? redeclared(revived(object), manifest, owner) : newObject(manifest, owner, context),
    );
    draft.delete(intent);
    if (cause === "forced") recordEvent(draft, context.clock, restored, normal("Healed", "a forced write was undone"));
  },
};
