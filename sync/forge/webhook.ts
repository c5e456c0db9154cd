// Tells a forge's webhook from anyone else's request. The payload is never read: a webhook only makes a source look.
import { createHmac } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { ApiError } from "../../src/resources/api.ts";
import { specOf } from "../../src/resources/kind.ts";
import { MIB } from "../../src/resources/quantity.ts";
import { Source } from "../../src/resources/registry.ts";
import { isSameSecret } from "../../src/runtime/digest.ts";
import type { Rows } from "../../src/store/view.ts";
import { findSecret } from "../secrets.ts";

/** The most that GitHub and GitLab send. */
const LARGEST_BODY_MIB = 25;

/** Undefined unless the source takes webhooks. An empty secret would be one that everybody knows. */
export function webhookSecretOf(rows: Rows, name: string): string | undefined {
  const source = rows.get(Source, name);
  const { webhook } = source ? specOf(Source, source) : {};
  return (webhook && findSecret(rows, webhook)?.value("webhookSecret")?.trim()) || undefined;
}

function matches(given: unknown, expected: string): boolean {
  return typeof given === "string" && isSameSecret(given, expected);
}

/** The body is hashed as it comes, so a stranger's request takes no memory. */
export async function isAuthentic(
  secret: string,
  headers: IncomingHttpHeaders,
  body: AsyncIterable<Buffer>,
): Promise<boolean> {
  const hmac = createHmac("sha256", secret);
  const checkSize = (bytes: number): void => {
    if (bytes > LARGEST_BODY_MIB * MIB)
      throw new ApiError("RequestEntityTooLarge", `a webhook may have ${LARGEST_BODY_MIB} MiB`);
  };
  checkSize(Number(headers["content-length"]));
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    checkSize(bytes);
    hmac.update(chunk);
  }
  const signature = hmac.digest("hex");
  return (
    matches(headers["x-hub-signature-256"], `sha256=${signature}`) ||
    matches(headers["x-gitea-signature"] ?? headers["x-forgejo-signature"], signature) ||
    matches(headers["x-gitlab-token"], secret)
  );
}
