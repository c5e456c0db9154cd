// Remembers who was told of what, so that each Alert hears of an episode once, and once more when it is over.
import { specOf } from "../../src/resources/kind.ts";
import { selects } from "../../src/resources/labels.ts";
import { defineTable, type Row } from "../../src/resources/records.ts";
import { Alert } from "../../src/resources/registry.ts";
import type { Draft } from "../../src/store/view.ts";
import { enqueue, withdraw } from "./outbox.ts";
import type { AlertObject } from "./target.ts";
import type { News, Situation, Topic } from "./topic.ts";

/** Trouble that ended longer ago, and was not told then, is no news. */
const FRESH_MS = 10 * 60_000;

/** `metadata.name` is `TOPIC KEY`. */
interface Episode extends Row, Pick<Situation, "signature" | "stage" | "news"> {
  kind: "Episode";
  /** The uids of the Alerts. */
  told: string[];
}
export const Episodes = defineTable<Episode>("Episode");

function wants(alert: AlertObject, { event, object, labels = {} }: News): boolean {
  const { events, namespaces, selector } = specOf(Alert, alert);
  return (
    (events.length === 0 || events.some((wanted) => wanted === event)) &&
    (namespaces.length === 0 || namespaces.some((wanted) => wanted === object.namespace)) &&
    selects(selector, labels)
  );
}

/** If the news of its beginning has not left yet, one message tells of both. */
function tellOfEnd(draft: Draft, { metadata }: AlertObject, name: string, news: News, at: number): void {
  const whole = withdraw(draft, metadata.name, name) || news.event === "Drift";
  const said = whole ? news : { ...news, details: undefined };
  enqueue(draft, metadata.name, `${name} ${draft.revision}`, { at, stage: "over", news: said });
}

function isSameNews(episode: Episode | undefined, { signature, stage }: Situation): episode is Episode {
  if (episode?.signature !== signature) return false;
  return episode.stage === stage || (episode.stage === "lasting" && stage === "passing");
}

/** Queues what is due for one key of a topic. Returns how long to wait before looking again, if there is cause to. */
export function review(draft: Draft, topic: Topic, key: string, now: number): number | undefined {
  const name = `${topic.name} ${key}`;
  const episode = draft.get(Episodes, name);
  const situation = topic.look(draft, key);
  const alerts = [...draft.all(Alert)];
  const awaitsEnd = ({ metadata }: AlertObject): boolean =>
    episode !== undefined && episode.stage !== "over" && episode.told.includes(metadata.uid);
  if (!situation) {
    if (!episode) return undefined;
    const news = { ...episode.news, action: topic.recovery(draft, key) };
    for (const alert of alerts.filter(awaitsEnd)) tellOfEnd(draft, alert, name, news, now);
    return void draft.delete(episode);
  }

  const { signature, stage, patient, endedAt = situation.news.since } = situation;
  // The end that is on record may be that of an earlier episode.
  const isStale = stage === "over" && episode && episode.stage !== "over" && endedAt < episode.news.since;
  const news = isStale ? { ...episode.news, action: topic.recovery(draft, key) } : situation.news;
  const known = isSameNews(episode, situation) ? episode : undefined;
  const told = [...(known?.told ?? [])];
  let soonestMs: number | undefined;
  for (const alert of alerts) {
    const { uid, creationTimestamp } = alert.metadata;
    if (told.includes(uid)) continue;
    if (!awaitsEnd(alert)) {
      if (!wants(alert, news)) continue;
      if (stage === "over" && Date.parse(endedAt) < Math.max(Date.parse(creationTimestamp), now - FRESH_MS)) continue;
      const waitMs = patient ? Date.parse(news.since) + specOf(Alert, alert).stuckAfter - now : 0;
      if (waitMs > 0) {
        soonestMs = Math.min(waitMs, soonestMs ?? waitMs);
        continue;
      }
    }
    told.push(uid);
    if (stage === "over") tellOfEnd(draft, alert, name, news, now);
    else enqueue(draft, alert.metadata.name, name, { at: now, stage, news });
  }
  if (told.length > (known?.told.length ?? 0))
    draft.put<Episode>({ kind: "Episode", metadata: { name }, signature, stage, news, told });
  return soonestMs;
}
