// Logs what an operator looks for afterwards: what became of commits, warnings, and recovery. Events hold no secrets.
import { Recoveries, type Recovery, recoveryIn } from "../../reconcile/hosts/recovery.ts";
import { describeRef } from "../../resources/object.ts";
import { revisionOf } from "../../resources/records.ts";
import { Source } from "../../resources/registry.ts";
import type { Log } from "../../runtime/log.ts";
import {
  addedBy,
  type EventPage,
  EventPages,
  kindInvolvedIn,
  type PackedEvent,
  typeOf,
  unpack,
} from "../../store/event-pages.ts";
import type { Store } from "../../store/store.ts";
import type { Change } from "../../store/view.ts";

/** One commit may leave thousands of machines pending. */
const LINES_PER_BATCH = 20;

function isNotable(event: PackedEvent): boolean {
  return typeOf(event) === "Warning" || kindInvolvedIn(event) === Source.kind;
}

function logRecovery(log: Log, before: Recovery | undefined, after: Recovery | undefined): void {
  if (after?.tentative) {
    if (!before) log.info({}, "the store is new; waiting some seconds for hosts that may have guests already");
    return;
  }
  if (before?.tentative) return void logRecovery(log, undefined, after);
  if (after && !before)
    log.warn({}, "the store is an empty or older one; guests are taken over, and none is destroyed");
  if (after?.holds && !before?.holds) log.warn({}, "nothing new starts until every host has reported or been fenced");
  if (before?.holds && !after?.holds) log.info({}, "every host with a pool has reported");
}

export function logStore(log: Log, store: Store): void {
  logRecovery(log, undefined, recoveryIn(store.head));
  store.durable.watch(Recoveries, (changes) => {
    logRecovery(log, changes[0]?.before as Recovery, changes.at(-1)?.after as Recovery);
  });
  store.onReload(() => log.info({}, "the store was reloaded"));
  // The events of an older store come to pages once more, under their old versions.
  const openedAt = store.durable.revision;
  store.durable.watch(EventPages, (changes) => {
    const notable = changes.flatMap((change) => addedBy(change as Change<EventPage>).filter(isNotable)).map(unpack);
    let lines = 0;
    for (const event of notable.filter((each) => revisionOf(each) > openedAt)) {
      const fields = { object: describeRef(event.involvedObject), reason: event.reason, detail: event.message };
      if (++lines <= LINES_PER_BATCH) log[event.type === "Normal" ? "info" : "warn"](fields, "event");
    }
    if (lines > LINES_PER_BATCH) log.warn({ count: lines - LINES_PER_BATCH }, "more events; see drover events");
  });
}
