// SDK-HMAC-SHA256, the signature that every request to Huawei Cloud carries.
import { createHmac, hash } from "node:crypto";
import type { Credentials } from "../../resources/cluster-link.ts";

const ALGORITHM = "SDK-HMAC-SHA256";

export type Query = Record<string, string | number | string[] | undefined>;

interface Unsigned {
  method: string;
  /** Its query must come from `queryString`. */
  url: URL;
  /** Names are in lower case. */
  headers: Record<string, string>;
  body: string;
}

export function percentEncoded(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** In the form that is signed, so that what is sent cannot differ from it. */
export function queryString(query: Query): string {
  return Object.keys(query)
    .sort()
    .flatMap((key) =>
      [query[key] ?? []]
        .flat()
        .map(String)
        .sort()
        .map((value) => `${percentEncoded(key)}=${percentEncoded(value)}`),
    )
    .join("&");
}

/** The headers to send. `host` is signed too, and left for `fetch` to set. */
export function signedHeaders(request: Unsigned, keys: Credentials, now: number): Record<string, string> {
  const { method, url, body } = request;
  const date = new Date(now).toISOString().replace(/[-:]|\.\d+/g, "");
  const headers: Record<string, string> = { ...request.headers, "x-sdk-date": date };
  if (keys.securityToken) headers["x-security-token"] = keys.securityToken;
  const signed: Record<string, string> = { ...headers, host: url.host };
  const names = Object.keys(signed).sort();
  const path = url.pathname.replace(/[^/]+/g, (segment) => percentEncoded(decodeURIComponent(segment)));
  const canonical = [
    method,
    path.endsWith("/") ? path : `${path}/`,
    url.search.slice(1),
    names.map((name) => `${name}:${signed[name]?.trim()}\n`).join(""),
    names.join(";"),
    hash("sha256", body),
  ].join("\n");
  const toSign = [ALGORITHM, date, hash("sha256", canonical)].join("\n");
  const signature = createHmac("sha256", keys.secretKey).update(toSign).digest("hex");
  const authorization = `${ALGORITHM} Access=${keys.accessKey}, SignedHeaders=${names.join(";")}, Signature=${signature}`;
  return { ...headers, authorization };
}
