// Tokens as the API and its clients see them.
import * as z from "zod";
import { API_ROOT } from "./api.ts";
import { objectName } from "./field.ts";

export const TOKENS_PATH = `${API_ROOT}/tokens`;
const ROLES = ["agent", "viewer", "admin"] as const;

export const tokenRequest = z
  .strictObject({ name: objectName, role: z.enum(ROLES), host: objectName.optional() })
  .refine(({ role, host }) => (role === "agent") === (host !== undefined), {
    path: ["host"],
    message: "an agent's token needs a host, and no other token has one",
  });
export type TokenRequest = z.output<typeof tokenRequest>;

export interface TokenSummary extends TokenRequest {
  createdAt: string;
}

/** A token may carry the fingerprint of the server's certificate, so that its holder needs no file to trust it. */
export function joinToken(secret: string, fingerprint: string | undefined): string {
  return fingerprint ? `${secret}.sha256-${fingerprint}` : secret;
}

export function splitToken(token: string): { secret: string; fingerprint?: string } {
  const [, secret = token, fingerprint] = /^(.+)\.sha256-([-\w]+)$/.exec(token) ?? [];
  return { secret, fingerprint };
}
