import { EVENTS_KEPT, type Event } from "../resources/event.ts";
import type { Resource } from "../resources/object.ts";
import { Events, olderFirst, revisionOf } from "../resources/records.ts";
import { type Clock, timestamp } from "../runtime/clock.ts";
import { type EventPage, EventPages, type PackedEvent } from "./event-pages.ts";
import { type Draft, defineIndex } from "./view.ts";

/** The last page is written again with each event, so it has to be small. */
const EVENTS_ON_PAGE = 20;
const PAGES_KEPT = EVENTS_KEPT / EVENTS_ON_PAGE;

const [LAST, FULL] = [["last"], []];
const lastPage = defineIndex(EventPages, ({ events }) => (events.length < EVENTS_ON_PAGE ? LAST : FULL));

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
  const { name, namespace = null, uid } = about.metadata;
  append(draft, [draft.revision + 1, timestamp(clock), type, reason, message, about.kind, name, namespace, uid]);
}

/** Takes up the events that an older store or backup has a row each for. */
export function packLooseEvents(draft: Draft): void {
  for (const event of [...draft.all(Events)].sort(olderFirst)) {
    const { metadata, type, reason, message, involvedObject } = event;
    const { kind, name, namespace = null, uid = null } = involvedObject;
    append(draft, [revisionOf(event), metadata.creationTimestamp, type, reason, message, kind, name, namespace, uid]);
    draft.delete(event);
  }
}

function pageOf(name: string, events: PackedEvent[], revision: number): EventPage {
  return { kind: "EventPage", metadata: { name, resourceVersion: String(revision) }, events };
}

function append(draft: Draft, event: PackedEvent): void {
  const [last] = draft.find(lastPage, "last");
  const name = last?.metadata.name ?? "0";
  const events = last ? last.events.concat([event]) : [event];
  draft.rewrite(pageOf(name, events, draft.revision + 1));
  if (events.length < EVENTS_ON_PAGE) return;
  const next = Number(name) + 1;
  draft.put(pageOf(String(next), [], draft.revision + 1));
  const oldest = draft.get(EventPages, String(next - PAGES_KEPT));
  if (oldest) draft.delete(oldest);
}
