// What each Alert has yet to send. It is stored, and bounded for each event, so one sort of flood crowds out no other.
import { keyOf } from "../../src/resources/object.ts";
import { defineTable, type Row } from "../../src/resources/records.ts";
import { type Draft, defineIndex, type View } from "../../src/store/view.ts";
import type { News, Situation } from "./topic.ts";

const MOST_NOTICES_PER_EVENT = 500;

export interface Notice extends Row {
  kind: "Notice";
  /** Its namespace is the Alert's name. */
  metadata: Row["metadata"] & { namespace: string };
  /** When it was queued, in milliseconds since 1970. */
  at: number;
  stage: Situation["stage"];
  news: News;
  /** How many more of this event found no room, and were only counted. */
  omitted?: number;
}
export const Notices = defineTable<Notice>("Notice");

const byAlert = defineIndex(Notices, ({ metadata, news }) => [
  metadata.namespace,
  `${metadata.namespace} ${news.event}`,
]);

export function noticesFor(view: View, alert: string): Notice[] {
  return view.find(byAlert, alert);
}

/** Takes the place of a notice of the same name. */
export function enqueue(draft: Draft, alert: string, name: string, said: Pick<Notice, "at" | "stage" | "news">): void {
  const metadata = { namespace: alert, name };
  const term = `${alert} ${said.news.event}`;
  if (draft.count(byAlert, term) < MOST_NOTICES_PER_EVENT || draft.get(Notices, keyOf(metadata)))
    return void draft.put<Notice>({ kind: "Notice", metadata, ...said });
  // The newest is kept beside the count, so that the last word on a long outage is not a stale one.
  const overflow = { namespace: alert, name: `overflow ${said.news.event}` };
  const omitted = (draft.get(Notices, keyOf(overflow))?.omitted ?? -1) + 1;
  draft.put<Notice>({ kind: "Notice", metadata: overflow, ...said, omitted });
}

/** Returns whether there was such a notice. */
export function withdraw(draft: Draft, alert: string, name: string): boolean {
  const notice = draft.get(Notices, keyOf({ namespace: alert, name }));
  if (notice) draft.delete(notice);
  return notice !== undefined;
}

/** One that has changed since it was read stays, less what was counted in the message. */
export function discharge(draft: Draft, sent: Notice[]): void {
  for (const { metadata, omitted } of sent) {
    const notice = draft.get(Notices, keyOf(metadata));
    if (!notice) continue;
    if (notice.metadata.resourceVersion === metadata.resourceVersion) draft.delete(notice);
    else if (notice.omitted) draft.put({ ...notice, omitted: notice.omitted - (omitted ?? 0) - 1 });
  }
}
