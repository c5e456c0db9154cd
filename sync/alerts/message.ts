// Notices as words: one in full, several as a digest. A format then makes the words safe for its service.

import { hashOf, hashOfObject } from "../../src/resources/dashboard.ts";
import { describeField } from "../../src/resources/drift.ts";
import { shortHash } from "../../src/resources/history.ts";
import { describeOwner, describeRef, idOf } from "../../src/resources/object.ts";
import { addToGroup } from "../../src/runtime/groups.ts";
import { shortened } from "../../src/runtime/text.ts";
import type { Notice } from "./outbox.ts";
import type { News } from "./topic.ts";

const NAMED_IN_DIGEST = 10;
const MOST_ITEMS = 100;
const LONGEST_LINE = 400;

const HEADINGS: Record<News["event"], string> = {
  Drift: "Drift",
  CommitRefused: "Commit refused",
  CommitHeld: "Commit held",
  SourceUnreadable: "Source unreadable",
  PoolLost: "Pool lost",
  Eviction: "Eviction",
  MachinePending: "Machine pending",
  Test: "Test",
};

/** Trouble with many machines must not hide its cause. */
const URGENCY: Array<News["event"]> = ["PoolLost", "CommitHeld", "CommitRefused", "SourceUnreadable"];

export interface Message {
  /** Made of drover's own words and object names alone. */
  title: string;
  lines: string[];
  items: Array<News & { status: "firing" | "resolved" }>;
  /** How many more the message stands for. */
  omitted: number;
  /** To the view of the dashboard that shows it. Made of the server's address and an object's id alone. */
  link?: string;
}

type Said = Pick<Notice, "stage" | "news" | "omitted">;

/** A URL's user and query are where tokens hide, as in a signed link to an image. */
function scrub(text: string, credentials: string[]): string {
  return credentials
    .reduce((clean, credential) => clean.replaceAll(credential, "(hidden)"), text)
    .replace(/:\/\/[^\s/]*@/g, "://")
    .replace(/(:\/\/[^\s?"]{1,2048})\?[^\s"]*/g, "$1?(hidden)")
    .replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]+/gu, " ");
}

function scrubbed(news: News, credentials: string[]): News {
  return JSON.parse(JSON.stringify(news), (_, value) =>
    typeof value === "string" ? scrub(value, credentials) : value,
  );
}

function headingOf({ stage, news }: Said): string {
  return stage === "over" ? `Resolved: ${HEADINGS[news.event].toLowerCase()}` : HEADINGS[news.event];
}

function placeOf({ owner, file, revision }: News): string | undefined {
  if (!owner || owner.type === "api") return undefined;
  return `${file ? `${file} of ` : ""}${describeOwner(owner)}${revision ? `, commit ${shortHash(revision)}` : ""}`;
}

function inFull({ stage, news }: Said): string[] {
  const { summary, by, fields = [], details = [], action, since } = news;
  const place = placeOf(news);
  // The details come last, since a format that runs out of room cuts from the end.
  return [
    `${stage === "over" ? "Was" : "What"}: ${summary}`,
    ...(by ? [`By: ${by}`] : []),
    ...(place ? [`Declared in: ${place}`] : []),
    `Since: ${since.replace(/\.\d+Z$/, "Z")}`,
    `Now: ${action}`,
    ...[...fields.map(describeField), ...details].map((line) => `  ${line}`),
  ];
}

function inBrief({ news }: Said): string {
  const { object, summary, by, fields, details, action } = news;
  const detail = fields?.[0] ? describeField(fields[0]) : details?.[0];
  const facts = [detail, by && `by ${by}`, placeOf(news)].filter(Boolean).join("; ");
  return `${describeRef(object)}: ${summary}${facts && ` (${facts})`}; ${action}`;
}

function rankOf({ stage, news }: Said): number {
  return (URGENCY.includes(news.event) ? 0 : 2) + (stage === "over" ? 1 : 0);
}

function countOf(notices: Said[]): number {
  return notices.reduce((sum, { omitted = 0 }) => sum + 1 + omitted, 0);
}

/** Each sort of news gets its turn before any gets a second. */
function interleaved(groups: Said[][]): Said[] {
  return groups
    .flatMap((group) => group.slice(0, MOST_ITEMS).map((notice, turn) => ({ notice, turn })))
    .sort((one, other) => one.turn - other.turn)
    .slice(0, MOST_ITEMS)
    .map(({ notice }) => notice);
}

function viewFor(notices: Said[]): string {
  const { event, object } = (notices[0] as Said).news;
  // The name of a guest that no machine stands for may be anything.
  if (countOf(notices) === 1 && /^[-\w./]+$/.test(idOf(object))) return hashOfObject(object);
  const isAllDrift = event === "Drift" && notices.every(({ news }) => news.event === event);
  return hashOf({ path: isAllDrift ? "drift" : "" });
}

export function compose(notices: Said[], credentials: string[], dashboardUrl?: string): Message {
  const groups = new Map<string, Said[]>();
  for (const notice of notices.toSorted((one, other) => rankOf(one) - rankOf(other))) {
    addToGroup(groups, headingOf(notice), notice);
  }
  const shown = interleaved([...groups.values()]).map((each) => ({ ...each, news: scrubbed(each.news, credentials) }));
  const total = countOf(notices);
  const first = shown[0] as Said;
  const tally = Array.from(groups, ([heading, group]) => `${heading} (${countOf(group)})`).join(", ");
  const named = shown.slice(0, NAMED_IN_DIGEST).map(inBrief);
  const rest = total > named.length ? [`and ${total - named.length} more; see drover drift and drover events`] : [];
  return {
    title: `drover: ${total === 1 ? `${headingOf(first)}: ${describeRef(first.news.object)}` : `${total} alerts: ${tally}`}`,
    lines: (total === 1 ? inFull(first) : [...named, ...rest]).map((line) => shortened(line, LONGEST_LINE)),
    items: shown.map(({ stage, news }) => ({ status: stage === "over" ? "resolved" : "firing", ...news })),
    omitted: total - shown.length,
    link: dashboardUrl && `${dashboardUrl}/${viewFor(notices)}`,
  };
}
