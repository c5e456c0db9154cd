// What each service reads, how much of it and how often. Users' text stays text: it never formats, links or mentions.
import { API_VERSION } from "../../src/resources/object.ts";
import type { Message } from "./message.ts";
import type { Target } from "./target.ts";

interface Format {
  body(message: Message, alert: string): object;
  /** Besides the one message a second that holds for all. */
  quota?: { messages: number; perMs: number };
  /** Replies after which the service wants the webhook never to be used again. */
  gone?: number[];
}

/** Every service spells a mention with @ or <, and a backtick would end a code block. Look-alikes do neither. */
const LOOK_ALIKES: Record<string, string> = { "@": "＠", "<": "‹", ">": "›", "`": "'" };

function disarmed(text: string): string {
  // A cut may have split a surrogate pair, which some services refuse.
  return text.replace(/[@<>`]/g, (sign) => LOOK_ALIKES[sign] as string).replace(/\p{Surrogate}/gu, "");
}

/** The title and as many lines as fit. A character never takes less than a byte, so this keeps either sort of limit. */
function fitted(
  { title, lines, link = "" }: Message,
  mostBytes: number,
  escaped: (text: string) => string = disarmed,
): [string, string[]] {
  let left = mostBytes - Buffer.byteLength(title + link);
  const fitting = lines.map(escaped).filter((line) => {
    left -= Buffer.byteLength(line) + 1;
    return left >= 0;
  });
  return [escaped(title), fitting.length < lines.length ? [...fitting, "…"] : fitting];
}

function linkOf({ link }: Message): string[] {
  return link ? [link] : [];
}

function fenced(message: Message, mostBytes: number, bold: string): string {
  const [title, lines] = fitted(message, mostBytes);
  return [`${bold}${title}${bold}`, "```", ...lines, "```", ...linkOf(message)].join("\n");
}

/** Unlike a TextBlock, a TextRun is not read as Markdown. */
function textRun(text: string, weight?: string): object {
  return { type: "RichTextBlock", spacing: "None", inlines: [{ type: "TextRun", text, weight }] };
}

const SUPPRESS_EMBEDS = 4;

export const FORMATS: Record<Target["format"], Format> = {
  slack: {
    body(message) {
      const [title, lines] = fitted(message, 3900, (text) => disarmed(text).replaceAll("&", "&amp;"));
      return {
        text: [title, ...lines, ...linkOf(message)].join("\n"),
        mrkdwn: false,
        unfurl_links: false,
        unfurl_media: false,
      };
    },
    gone: [404, 410],
  },
  mattermost: { body: (message) => ({ text: fenced(message, 8000, "**") }) },
  discord: {
    body: (message) => ({
      content: fenced(message, 1950, "**"),
      allowed_mentions: { parse: [] },
      flags: SUPPRESS_EMBEDS,
    }),
    gone: [404],
  },
  teams: {
    body(message) {
      const [title, lines] = fitted(message, 8000);
      const body = [textRun(title, "Bolder"), ...lines.map((line) => textRun(line))];
      const actions = message.link && [{ type: "Action.OpenUrl", title: "Open the dashboard", url: message.link }];
      const content = { type: "AdaptiveCard", version: "1.2", body, actions };
      return {
        type: "message",
        attachments: [{ contentType: "application/vnd.microsoft.card.adaptive", contentUrl: null, content }],
      };
    },
    quota: { messages: 25, perMs: 5 * 60_000 },
  },
  googlechat: { body: (message) => ({ text: fenced(message, 3900, "*") }) },
  json: {
    body(message, alert) {
      const [title, lines] = fitted(message, 8000);
      const { items, omitted, link } = message;
      return {
        apiVersion: API_VERSION,
        kind: "Notification",
        alert,
        title,
        text: lines.join("\n"),
        items,
        omitted,
        link,
      };
    },
  },
};
