// Which URLs and branch names may be handed to git. Nothing else is, since git can be told to run any program.

import { fileURLToPath } from "node:url";
import { isOnLoopback } from "../../src/runtime/host-range.ts";

export type Address = { protocol: "file"; path: string } | { protocol: string; url: string; path?: undefined };

const SCP_LIKE = /^(\w[-\w.]*@)?(\w[-\w.]*|\[[\da-f:]+\]):(?![-:]|\/\/)/i;
/** What git check-ref-format refuses, and a leading dash. */
const BAD_REF = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|^[-/]|(^|\/)\.|\.lock(\/|$)|[/.]$/u;

function pathIn(url: string): string {
  try {
    return fileURLToPath(url);
  } catch {
    throw new Error("spec.url must be file:///path, with three slashes, and with %25 for a percent sign");
  }
}

/** Errors do not repeat the URL, which may hold a password. */
export function parseAddress(url: string): Address {
  if (url.startsWith("/")) return { protocol: "file", path: url };
  if (url.startsWith("file://")) return { protocol: "file", path: pathIn(url) };
  if (/[\s\p{Cc}\\]/u.test(url)) throw new Error("spec.url must not hold spaces, backslashes or control characters");
  if (SCP_LIKE.test(url)) return { protocol: "ssh", url };
  const protocol = /^(https|ssh|http|git):\/\/[\w[]/.exec(url)?.[1];
  if (!protocol || !URL.canParse(url)) {
    throw new Error("spec.url must be https://host/path, ssh://user@host/path, user@host:path or an absolute path");
  }
  const parsed = new URL(url);
  if (parsed.hostname.startsWith("-")) throw new Error("spec.url has no valid host name");
  if ((protocol === "http" || protocol === "git") && !isOnLoopback(parsed)) {
    throw new Error(`${protocol}:// lets anyone on the network change the fleet; use https:// or ssh://`);
  }
  return { protocol, url };
}

export function checkRefName(name: string, field: "branch" | "tag"): void {
  if (BAD_REF.test(name)) throw new Error(`spec.${field} is not a valid ${field} name`);
}
