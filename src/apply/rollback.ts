// The pin that drover rollback sets and drover resume removes. The sync engine follows it.
import { withStatus } from "../resources/conditions.ts";
import { shortHash } from "../resources/history.ts";
import type { ResourceOf } from "../resources/kind.ts";
import { Source } from "../resources/registry.ts";
import type { Clock } from "../runtime/clock.ts";
import { normal, recordEvent, warning } from "../store/events.ts";
import type { Draft } from "../store/view.ts";

type SourceObject = ResourceOf<typeof Source>;
export type Pin = NonNullable<SourceObject["status"]["rollback"]>;

export function beginRollback(draft: Draft, clock: Clock, source: SourceObject, rollback: Pin): void {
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
