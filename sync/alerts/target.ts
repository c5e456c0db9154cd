// Where an Alert's messages go. Nothing but the request itself ever gets the URL or the key.
import { no, type Verdict } from "../../src/resources/conditions.ts";
import { type ResourceOf, type SpecOf, specOf } from "../../src/resources/kind.ts";
import { WEBHOOK_RULE, webhookUrl } from "../../src/resources/kinds/alert.ts";
import { Alert } from "../../src/resources/registry.ts";
import type { View } from "../../src/store/view.ts";
import { findSecret, secretKeyOf } from "../secrets.ts";

export type AlertObject = ResourceOf<typeof Alert> & {
  /** The version of the target to which the last message could not be sent. */
  internal?: { failedWith?: string };
};
type AlertSpec = SpecOf<typeof Alert>;

export interface Target {
  format: AlertSpec["format"];
  url: URL;
  signingKey?: string;
  /** Changes with the Alert and its Secrets, and betrays nothing of them. */
  version: string;
}

/** Or why there is none. */
export function targetOf(view: View, alert: AlertObject): Target | Verdict {
  const { format, url: inline, urlFrom, signingKeyFrom } = specOf(Alert, alert);
  const versions = [alert.metadata];
  const lacks: string[] = [];
  const read = (ref: NonNullable<AlertSpec["urlFrom"]>): string | undefined => {
    const secret = findSecret(view, ref);
    const value = secret?.value(ref.key)?.trim();
    if (secret) versions.push(secret.metadata);
    if (!value) lacks.push(`Secret ${secretKeyOf(ref)} ${secret ? `has no value under ${ref.key}` : "does not exist"}`);
    return value;
  };
  const written = urlFrom ? read(urlFrom) : inline;
  const signingKey = signingKeyFrom && read(signingKeyFrom);
  if (lacks.length > 0) return no("Waiting", lacks.join("; "));
  const url = webhookUrl(written as string);
  if (!url) return no("InvalidURL", `the value in Secret ${urlFrom?.secret} ${WEBHOOK_RULE}`);
  return { format, url, signingKey, version: versions.map(({ uid, generation }) => `${uid}/${generation}`).join() };
}

/** The webhooks and keys of all Alerts, in case someone has pasted one where a diff or an error would show it. */
export function credentialsIn(view: View): string[] {
  return [...view.all(Alert)].flatMap((alert) => {
    const target = targetOf(view, alert);
    if (!("url" in target)) return [];
    const { href, pathname, search } = target.url;
    return [href, ...[pathname + search, target.signingKey ?? ""].filter(({ length }) => length >= 12)];
  });
}
