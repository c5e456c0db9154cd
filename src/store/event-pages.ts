// Events are stored many to a row, since a burst makes two for each machine and few of them are ever read.
import type { Event } from "../resources/event.ts";
import { API_VERSION, DEFAULT_NAMESPACE, keyOf } from "../resources/object.ts";
import { defineTable, Events, type Row } from "../resources/records.ts";
import { rememberFor } from "../runtime/memo.ts";
import type { Change } from "./view.ts";

/** What is absent is null, as it would be after a trip through the store. */
export type PackedEvent = [
  revision: number,
  time: string,
  type: Event["type"],
  reason: string,
  message: string,
  kind: string,
  name: string,
  namespace: string | null,
  uid: string | null,
];

/** `metadata.name` is its number. It only grows, until it is removed whole. */
export interface EventPage extends Row {
  kind: "EventPage";
  events: PackedEvent[];
}
export const EventPages = defineTable<EventPage>("EventPage");

export function unpack([revision, time, type, reason, message, kind, name, namespace, uid]: PackedEvent): Event {
  return {
    apiVersion: API_VERSION,
    kind: "Event",
    metadata: {
      name: `${name}.${revision}`,
      namespace: namespace ?? DEFAULT_NAMESPACE,
      resourceVersion: String(revision),
      creationTimestamp: time,
    },
    involvedObject: { kind, name, namespace: namespace ?? undefined, uid: uid ?? undefined },
    type,
    reason,
    message,
  };
}

/** Oldest first. */
export const eventsOn = rememberFor((page: EventPage): Event[] => page.events.map(unpack));

/** These read a packed event, for those who pass over most of a burst. */
export const typeOf = (packed: PackedEvent): Event["type"] => packed[2];
export const reasonOf = (packed: PackedEvent): string => packed[3];
export const kindInvolvedIn = (packed: PackedEvent): string => packed[5];

export function addedBy({ before, after }: Change<EventPage>): PackedEvent[] {
  return after?.events.slice(before?.events.length) ?? [];
}

function changeOf(revision: number, before: Event | undefined, after?: Event): Change {
  return { revision, kind: Events.kind, key: keyOf(((before ?? after) as Event).metadata), before, after };
}

/** Only the last has the change's version, so that a watcher that is cut off among them hears of them all again. */
function removalsIn({ before, revision }: Change<EventPage>): Change[] {
  const events = eventsOn(before as EventPage);
  return events.map((event) => changeOf(event === events.at(-1) ? revision : revision - 1, event));
}

/** Changes to pages as changes to events, worked out once for all watchers. */
export const asEventChanges = rememberFor((changes: readonly Change[]): Change[] =>
  (changes as Change<EventPage>[]).flatMap((change) =>
    change.after ? addedBy(change).map((packed) => changeOf(packed[0], undefined, unpack(packed))) : removalsIn(change),
  ),
);
