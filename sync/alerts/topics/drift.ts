import { Drifts, hasEnded } from "../../../src/resources/drift.ts";
import { driftItem } from "../../drift/list.ts";
import { type Topic, watch } from "../topic.ts";

const FIELDS_KEPT = 20;
const LONGEST_VALUE = 500;
const RECURRING =
  "it keeps happening, so drover heals ever more slowly and says no more until it stops; find the cause";

/** A long value is left out whole, since a cut could leave part of a credential that would not be recognised. */
function bounded(value: unknown): unknown {
  return value !== undefined && JSON.stringify(value).length > LONGEST_VALUE ? "(too long to show)" : value;
}

export const driftTopic: Topic = {
  name: "drift",
  watches: [watch(Drifts, ({ key }) => [key])],
  keys: (view) => Array.from(view.all(Drifts), ({ metadata }) => metadata.name),
  look(view, key) {
    const drift = view.get(Drifts, key);
    if (!drift) return undefined;
    const { level, state, note, fields, ...item } = driftItem(view, drift);
    const details = fields.length > FIELDS_KEPT ? [`and ${fields.length - FIELDS_KEPT} more fields`] : undefined;
    const { labels, since, summary, heals, endedAt, stray } = drift;
    const news = {
      ...item,
      event: "Drift" as const,
      labels,
      fields: fields
        .slice(0, FIELDS_KEPT)
        .map((field) => ({ ...field, declared: bounded(field.declared), actual: bounded(field.actual) })),
      details,
      action: state === "Healed" ? `healed: ${note}` : note,
    };
    // A fight is one episode, however many rounds it has. It is over when the record goes.
    if (drift.recurring && (state === "Healing" || state === "BackingOff" || hasEnded(drift)))
      return { news: { ...news, action: RECURRING }, signature: "recurring", stage: "lasting" };
    if (hasEnded(drift)) return { news, signature: `${since} ${heals}`, stage: "over", endedAt };
    // What a host reports may grow worse, whereas each further forced write would be the same news again.
    const signature = level === "reality" ? `${since} ${summary}` : since;
    return { news, signature, stage: state === "Healing" ? "passing" : "lasting", patient: stray };
  },
  recovery: (_, key) =>
    key.startsWith("stray/") ? "the guest was taken over, or is gone" : "it has not happened again for a minute",
};
