import { EVENTS_KEPT, type Event } from "../resources/event.ts";
import { API_VERSION, DEFAULT_NAMESPACE, type Resource } from "../resources/object.ts";
import { Events } from "../resources/records.ts";
import { type Clock, timestamp } from "../runtime/clock.ts";
import type { Draft } from "./view.ts";

const DROPPED_AT_ONCE = 100;

export type EventText = Pick<Event, "type" | "reason" | "message">;

export function normal(reason: string, message: string): EventText {
  return { type: "Normal", reason, message };
}

export function warning(reason: string, message: string): EventText {
  return { type: "Warning", reason, message };
}

/** Records an event in the same write as what it tells of. The message must hold nothing sensitive. */
export function recordEvent(
  draft: Draft,
  clock: Clock,
  about: Resource<unknown>,
  { type, reason, message }: EventText,
): void {
  if (draft.size(Events) >= EVENTS_KEPT) dropOldest(draft);
  const { name, namespace, uid } = about.metadata;
  draft.put<Event>({
    apiVersion: API_VERSION,
    kind: "Event",
    metadata: {
      name: `${name}.${draft.revision + 1}`,
      namespace: namespace ?? DEFAULT_NAMESPACE,
      resourceVersion: "",
      creationTimestamp: timestamp(clock),
    },
    involvedObject: { kind: about.kind, name, namespace, uid },
    type,
    reason,
    message,
  });
}

function dropOldest(draft: Draft): void {
  for (const event of draft.all(Events)) {
    if (draft.size(Events) <= EVENTS_KEPT - DROPPED_AT_ONCE) return;
    draft.delete(event);
  }
}
