import * as z from "zod";
import { isOnLoopback } from "../../runtime/host-range.ts";
import { readyColumns } from "../columns.ts";
import { duration, exactlyOne, field, labels, secretKey, shortName, word } from "../field.ts";
import { defineKind } from "../kind.ts";

const EVENTS = [
  "Drift",
  "CommitRefused",
  "CommitHeld",
  "SourceUnreadable",
  "PoolLost",
  "Eviction",
  "MachinePending",
] as const;
export type AlertEvent = (typeof EVENTS)[number];

export const WEBHOOK_RULE = "must be an https URL, or an http one on loopback";

/** The URL is the credential, so it may travel in clear only within this computer. */
export function webhookUrl(text: string): URL | undefined {
  const url = URL.parse(text.trim());
  return url?.protocol === "https:" || (url?.protocol === "http:" && isOnLoopback(url)) ? url : undefined;
}

const secretValue = secretKey.extend({ namespace: field(shortName.default("default"), "Namespace of that Secret.") });

export const Alert = defineKind({
  kind: "Alert",
  plural: "alerts",
  shortNames: [],
  namespaced: false,
  description: "A chat channel or webhook that is told of drift and other trouble.",
  spec: z
    .strictObject({
      format: field(word("slack", "mattermost", "discord", "teams", "googlechat", "json"), "What the receiver reads."),
      url: field(z.string().max(4096).refine(webhookUrl, WEBHOOK_RULE).optional(), "The webhook.", { sensitive: true }),
      urlFrom: field(secretValue.optional(), "Takes the webhook from a Secret."),
      signingKeyFrom: field(secretValue.optional(), "For the format json, the key to sign each request with."),
      events: field(z.array(word(...EVENTS)).default([]), `Some of ${EVENTS.join(", ")}. Without any, all of them.`),
      namespaces: field(z.array(shortName).max(256).default([]), "Only objects in these namespaces."),
      selector: field(labels.default({}), "Only objects with these labels."),
      stuckAfter: field(
        duration(0).prefault("1m"),
        "How long a machine may be pending, a source unreadable or a guest astray before it is told.",
      ),
    })
    .refine(...exactlyOne("url", "urlFrom"))
    .refine(({ format, signingKeyFrom }) => format === "json" || !signingKeyFrom, {
      path: ["signingKeyFrom"],
      message: "is only for the format json",
    }),
  status: z.object({ lastSent: field(z.string().optional(), "When the receiver last took a message.") }),
  privileged: () => true,
  columns: (alert) => ({
    Format: alert.spec.format,
    Events: alert.spec.events?.join(",") || "all",
    ...readyColumns(alert),
  }),
});
