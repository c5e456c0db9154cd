// The pin that drover rollback sets and drover resume removes. The sync engine follows it.
import { claimForRollback } from "../reconcile/trash/rollback.ts";
import { withStatus } from "../resources/conditions.ts";
import { shortHash } from "../resources/history.ts";
import type { ResourceOf } from "../resources/kind.ts";
import { idOf } from "../resources/object.ts";
import { Intents } from "../resources/records.ts";
import { Source } from "../resources/registry.ts";
import { type Clock, timestamp } from "../runtime/clock.ts";
import type { Environment } from "../runtime/environment.ts";
import { normal, recordEvent, warning } from "../store/events.ts";
import type { Draft } from "../store/view.ts";
import type { Step } from "./steps.ts";

type SourceObject = ResourceOf<typeof Source>;
export type Pin = NonNullable<SourceObject["status"]["rollback"]>;

export function beginRollback(draft: Draft, clock: Clock, source: SourceObject, pin: Omit<Pin, "pinnedAt">): void {
  const rollback = { ...pin, pinnedAt: timestamp(clock) };
  draft.put(withStatus(source, { rollback }));
  recordEvent(draft, clock, source, warning("Pinned", `${rollback.by} pinned ${shortHash(rollback.revision)}`));
}

/** Returns whether there was a pin. */
export function endRollback(draft: Draft, clock: Clock, name: string, by: string): boolean {
  const source = draft.get(Source, name);
  const pin = source?.status.rollback;
  if (!source || !pin) return false;
  draft.put(withStatus(source, { rollback: undefined }));
  recordEvent(draft, clock, source, normal("Resumed", `${by} ended the rollback to ${shortHash(pin.revision)}`));
  return true;
}

/** Call in the write of the pinned commit, after its steps. */
export function restoreDisks(draft: Draft, steps: readonly Step[], { since }: Pin, environment: Environment): void {
  for (const { ref, manifest } of steps) {
    const intent = draft.get(Intents, idOf(ref));
    // What the predecessor leaves has yet to reach the trash.
    if (intent?.cause === "successor") draft.put({ ...intent, restoreSince: since });
    else if (manifest) claimForRollback(draft, manifest, since, environment);
  }
}
