// The built page. It holds nothing of the fleet, so it takes no token.
import { readdir, readFile } from "node:fs/promises";
import path from "node:path";
import type { FastifyReply } from "fastify";
import { ApiError } from "../../resources/api.ts";
import { packageFile } from "../../runtime/package-file.ts";

const PAGE = "index.html";

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

const POLICY = [
  "default-src 'none'",
  ...["script", "style", "font", "img", "connect"].map((what) => `${what}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // No string can then become markup, whatever a library does.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const GUARDS = {
  "content-security-policy": POLICY,
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "referrer-policy": "no-referrer",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
};

const folder = packageFile("dist/web");
/** All read at once, so that the page and its files still agree after an upgrade has replaced them on disk. */
const files = new Map(
  await Promise.all(
    (await readdir(folder)).map(async (name) => [name, await readFile(path.join(folder, name))] as const),
  ),
);

/** The name of any file but the page has a hash of its content. */
export function sendFile(reply: FastifyReply, name: string = PAGE): Buffer {
  const content = files.get(name);
  if (!content) throw new ApiError("NoSuchRoute", "the dashboard has no such file");
  reply.headers(GUARDS).type(TYPES[path.extname(name)] ?? "text/plain");
  reply.header("cache-control", name === PAGE ? "no-cache" : "max-age=31536000, immutable");
  return content;
}
