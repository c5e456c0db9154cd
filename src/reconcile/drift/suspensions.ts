// Shows each suspension on its object, and ends it when it expires or the object is gone for good.
import { withCondition, yes } from "../../resources/conditions.ts";
import { idOf, keyOf, type ObjectRef, type Resource } from "../../resources/object.ts";
import { Intents } from "../../resources/records.ts";
import { KINDS, kindOf } from "../../resources/registry.ts";
import { describeSuspension, SUSPENDED, type Suspension, Suspensions } from "../../resources/suspension.ts";
import type { Clock } from "../../runtime/clock.ts";
import { normal, recordEvent } from "../../store/events.ts";
import type { Draft, View } from "../../store/view.ts";
import { type Controller, watch } from "../controller.ts";

export function objectAt(view: View, ref: ObjectRef): Resource | undefined {
  return view.get(kindOf(ref), keyOf(ref));
}

/** An object that was deleted by force still counts, while its owner's version is kept. */
export function isKnown(view: View, ref: ObjectRef): boolean {
  return objectAt(view, ref) !== undefined || view.get(Intents, idOf(ref)) !== undefined;
}

export function showSuspension(draft: Draft, suspension: Suspension, clock: Clock): Resource | undefined {
  const object = objectAt(draft, suspension.object);
  return object && draft.put(withCondition(object, SUSPENDED, yes(SUSPENDED, describeSuspension(suspension)), clock));
}

export function endSuspension(draft: Draft, suspension: Suspension, why: string, clock: Clock): void {
  draft.delete(suspension);
  const object = objectAt(draft, suspension.object);
  if (!object) return;
  recordEvent(draft, clock, draft.put(withCondition(object, SUSPENDED, undefined, clock)), normal("Resumed", why));
}

export const suspensionController: Controller = {
  name: "suspension",
  watches: [
    watch(Suspensions, ({ key, after }) => after && [key]),
    watch(Intents, ({ key }, view) => view.get(Suspensions, key) && [key]),
    ...KINDS.map((table) =>
      watch(table, ({ kind, key, before, after }, view) =>
        !(before && after) && view.size(Suspensions) > 0 ? [`${kind}/${key}`] : undefined,
      ),
    ),
  ],
  reconcile(draft, id, { clock }) {
    const suspension = draft.get(Suspensions, id);
    if (!suspension) return;
    const leftMs = Date.parse(suspension.until) - clock.now();
    if (leftMs <= 0 || !isKnown(draft, suspension.object))
      return void endSuspension(draft, suspension, "the suspension has expired", clock);
    showSuspension(draft, suspension, clock);
    return { againInMs: leftMs };
  },
};
