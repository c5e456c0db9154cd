// Tokens as the API and its clients see them.
import * as z from "zod";
import { API_ROOT } from "./api.ts";
import { duration, objectName, parseDuration, shortName } from "./field.ts";

export const TOKENS_PATH = `${API_ROOT}/tokens`;
/** The name by which the token of the data folder is rotated. */
export const ADMIN_TOKEN = "admin.token";
const ROLES = ["agent", "viewer", "editor", "admin"] as const;
const LONGEST_LIFE_MS = parseDuration("10y") as number;

const lifetime = z.string().refine((written) => {
  const lifeMs = parseDuration(written) ?? 0;
  return lifeMs >= 1000 && lifeMs <= LONGEST_LIFE_MS;
}, "must be a duration from 1s to 10y, such as 12h or 90d");

export const tokenRequest = z
  .strictObject({
    name: objectName.refine((name) => name !== ADMIN_TOKEN, "is that of the token in the data folder"),
    role: z.enum(ROLES),
    host: objectName.optional(),
    namespaces: z.array(shortName).min(1).max(1000).optional(),
    expiresIn: lifetime.optional(),
  })
  .refine(({ role, host }) => (role === "agent") === (host !== undefined), {
    path: ["host"],
    message: "an agent's token needs a host, and no other token has one",
  })
  .refine(({ role, namespaces }) => !namespaces || role === "viewer" || role === "editor", {
    path: ["namespaces"],
    message: "only a viewer's or an editor's token can be kept to namespaces",
  });
export type TokenRequest = z.output<typeof tokenRequest>;

/** `overlap` is how long the old secret goes on working. */
export const rotationRequest = z.strictObject({ overlap: duration(0).prefault("1h") }).prefault({});
export type RotationRequest = z.input<typeof rotationRequest>;

export interface TokenSummary extends TokenRequest {
  createdAt: string;
  expiresAt?: string;
  /** Until when the secret from before its last rotation works. */
  overlapUntil?: string;
}

/** Whom a request comes from. The token of the data folder has no name. */
export type Caller = Pick<TokenRequest, "role" | "host" | "namespaces"> & { name?: string; isSession?: true };

const PIN = ".sha256-";

/** A token may carry fingerprints of the server's keys, so that its holder needs no file to trust it. */
export function joinToken(secret: string, pins: string[] = []): string {
  return [secret, ...pins].join(PIN);
}

export function splitToken(token: string): { secret: string; pins: string[] } {
  const [secret = "", ...pins] = token.split(PIN);
  return { secret, pins };
}
