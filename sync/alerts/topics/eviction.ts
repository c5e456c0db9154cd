// A move may be over before anyone looks, so its end is read from the machine's events.
import { conditionOf, keyOf, type Resource } from "../../../src/resources/object.ts";
import { olderFirst } from "../../../src/resources/records.ts";
import { Machine } from "../../../src/resources/registry.ts";
import {
  addedBy,
  type EventPage,
  EventPages,
  eventsOn,
  type PackedEvent,
  reasonOf,
  unpack,
} from "../../../src/store/event-pages.ts";
import { defineIndex } from "../../../src/store/view.ts";
import { about, type News, type Topic, watch } from "../topic.ts";

const ENDINGS = ["Moved", "MoveCalledOff"];
const REASONS = ["Evicting", "MoveFailed", ...ENDINGS];

function machinesIn(events: PackedEvent[]): string[] {
  return events
    .filter((event) => REASONS.includes(reasonOf(event)))
    .map((event) => keyOf(unpack(event).involvedObject));
}

const byMachine = defineIndex(EventPages, ({ events }) => machinesIn(events));

/** Whether it waits to move, moves, or rests after a move that failed. */
function isLeaving(machine: Resource<unknown>): boolean {
  const { internal } = machine as { internal?: { eviction?: object; move?: object; setback?: object } };
  return (internal?.eviction ?? internal?.move ?? internal?.setback) !== undefined;
}

export const evictionTopic: Topic = {
  name: "eviction",
  watches: [
    watch(EventPages, (change) => machinesIn(change.after ? addedBy(change) : (change.before as EventPage).events)),
    watch(Machine, ({ key, before, after }) =>
      (before && isLeaving(before)) || (after && isLeaving(after)) ? [key] : undefined,
    ),
  ],
  keys: (view) => [
    ...[...view.all(EventPages)].flatMap(({ events }) => machinesIn(events)),
    ...[...view.all(Machine)].filter(isLeaving).map(({ metadata }) => keyOf(metadata)),
  ],
  look(view, key) {
    const machine = view.get(Machine, key);
    if (!machine) return undefined;
    const events = view
      .find(byMachine, key)
      .flatMap(eventsOn)
      .filter(({ reason, involvedObject }) => REASONS.includes(reason) && involvedObject.uid === machine.metadata.uid);
    const last = events.sort(olderFirst).at(-1);
    const waiting = conditionOf(machine, "Evicting");
    const since = last?.metadata.creationTimestamp ?? machine.metadata.creationTimestamp;
    const common = { ...about(view, machine), event: "Eviction" as const, summary: "it has to leave its pool", since };
    const hasEnded = last && ENDINGS.includes(last.reason);
    if (!isLeaving(machine)) {
      if (!hasEnded) return undefined;
      return {
        news: { ...common, action: last.message },
        signature: last.metadata.name,
        stage: "over",
        endedAt: since,
      };
    }
    const news: News = waiting
      ? {
          ...common,
          since: waiting.lastTransitionTime,
          action: `it stays on pool ${machine.status.pool} for now: ${waiting.message}`,
        }
      : { ...common, action: last?.message ?? "drover is moving it" };
    return { news, signature: "leaving", stage: last?.type === "Warning" ? "lasting" : "passing" };
  },
  recovery: (view, key) => (view.get(Machine, key) ? "it no longer has to leave" : "the machine was deleted"),
};
