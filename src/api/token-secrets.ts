import { hash, randomBytes } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { BEARER_PROTOCOL } from "../resources/dashboard.ts";
import { splitToken } from "../resources/token.ts";

/** Hashes can be compared in the ordinary way: how long that takes tells nothing of the secret. */
export function hashOf(token: string): string {
  return hash("sha256", splitToken(token).secret);
}

export function newSecret(): string {
  return `drv_${randomBytes(32).toString("base64url")}`;
}

/** Never from a cookie, so that no other site can make a browser send it. */
export function tokenIn({ authorization, "sec-websocket-protocol": protocols }: IncomingHttpHeaders): string {
  if (authorization !== undefined) return /^Bearer +(.+)$/i.exec(authorization)?.[1] ?? "";
  const offered = protocols?.split(/, */).find((protocol) => protocol.startsWith(BEARER_PROTOCOL));
  return offered?.slice(BEARER_PROTOCOL.length) ?? "";
}
