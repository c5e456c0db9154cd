// drover suspend and drover resume. Neither changes what is declared, so neither asks who owns the object.
import { endSuspension, isKnown, showSuspension } from "../reconcile/drift/suspensions.ts";
import { ApiError } from "../resources/api.ts";
import { describeRef, idOf, type ObjectRef } from "../resources/object.ts";
import { Source } from "../resources/registry.ts";
import { describeSuspension, SUSPENDED, type Suspension, Suspensions } from "../resources/suspension.ts";
import type { Clock } from "../runtime/clock.ts";
import { recordEvent, warning } from "../store/events.ts";
import type { Draft, Rows, View } from "../store/view.ts";
import { endRollback } from "./rollback.ts";

/** Whether the source is to take no new commits for now. */
export function isSourcePaused(rows: Rows, name: string): boolean {
  return rows.get(Suspensions, idOf({ kind: Source.kind, name })) !== undefined;
}

function checkKnown(view: View, ref: ObjectRef): void {
  if (!isKnown(view, ref)) throw new ApiError("NotFound", `${describeRef(ref)} was not found`);
}

/** Takes the place of any suspension that the object has. */
export function suspend(
  draft: Draft,
  clock: Clock,
  object: ObjectRef,
  { duration, reason, by }: { duration: number; reason?: string; by: string },
): Suspension {
  checkKnown(draft, object);
  const until = new Date(clock.now() + duration).toISOString();
  const metadata = { name: idOf(object) };
  const suspension = draft.put<Suspension>({ kind: "Suspension", metadata, object, until, by, reason });
  const shown = showSuspension(draft, suspension, clock);
  if (shown) recordEvent(draft, clock, shown, warning(SUSPENDED, `left alone ${describeSuspension(suspension)}`));
  return suspension;
}

/** Returns whether there was anything to end. */
export function resume(draft: Draft, clock: Clock, object: ObjectRef, by: string): boolean {
  checkKnown(draft, object);
  const suspension = draft.get(Suspensions, idOf(object));
  if (suspension) endSuspension(draft, suspension, `resumed by ${by}`, clock);
  return (object.kind === Source.kind && endRollback(draft, clock, object.name, by)) || suspension !== undefined;
}
