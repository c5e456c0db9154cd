import { shortHash } from "../../../src/resources/history.ts";
import { conditionOf } from "../../../src/resources/object.ts";
import { Source } from "../../../src/resources/registry.ts";
import { firstOf } from "../../../src/runtime/text.ts";
import type { View } from "../../../src/store/view.ts";
import type { SourceObject } from "../../status.ts";
import { type News, type Topic, watch } from "../topic.ts";

const LINES_KEPT = 10;

function inForce({ status }: SourceObject): string {
  return status.revision ? `${shortHash(status.revision)} stays in force` : "nothing is in force yet";
}

function aboutSource(source: SourceObject): Pick<News, "object" | "labels" | "since"> {
  const { name, labels, creationTimestamp } = source.metadata;
  const since = conditionOf(source, "Ready")?.lastTransitionTime ?? creationTimestamp;
  return { object: { kind: Source.kind, name }, labels, since };
}

const sources: Pick<Topic, "watches" | "keys" | "recovery"> = {
  watches: [watch(Source, ({ key }) => [key])],
  keys: (view) => Array.from(view.all(Source), ({ metadata }) => metadata.name),
  recovery(view: View, name: string): string {
    const source = view.get(Source, name);
    return source ? (conditionOf(source, "Ready")?.message ?? "") : "the Source was deleted";
  },
};

/** It goes by the errors and the hold, which outlast an outage of the repository. */
export const commitTopic: Topic = {
  ...sources,
  name: "commit",
  look(view, name) {
    const source = view.get(Source, name);
    if (!source) return undefined;
    const { errors, hold, attemptedRevision } = source.status;
    const revision = hold?.revision ?? attemptedRevision;
    const common = { ...aboutSource(source), revision };
    const news: News | undefined = hold
      ? {
          ...common,
          event: "CommitHeld",
          summary: `commit ${shortHash(revision)} is held`,
          details: [...hold.reasons, ...firstOf(hold.effects, LINES_KEPT, hold.effectCount)],
          action: `${inForce(source)}${hold.freeze ? " during the freeze" : ""}; to go ahead now, run: drover approve ${name} --revision ${shortHash(revision)}${hold.freeze ? " --break-freeze" : ""}`,
        }
      : errors && {
          ...common,
          event: "CommitRefused",
          summary: `commit ${shortHash(revision)} is refused`,
          details: firstOf(errors, LINES_KEPT),
          action: `${inForce(source)}; push a commit that fixes it`,
        };
    return news && { news, signature: `${news.event} ${revision}`, stage: "lasting" };
  },
};

export const outageTopic: Topic = {
  ...sources,
  name: "outage",
  look(view, name) {
    const source = view.get(Source, name);
    const ready = source && conditionOf(source, "Ready");
    if (!source || ready?.reason !== "Unreadable") return undefined;
    const news: News = {
      ...aboutSource(source),
      event: "SourceUnreadable",
      summary: "it cannot be read",
      details: [ready.message],
      action: `${inForce(source)}; drover keeps trying`,
    };
    return { news, signature: "unreadable", stage: "lasting", patient: true };
  },
};
