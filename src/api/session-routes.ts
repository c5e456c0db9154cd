// Signing in to the dashboard, and out.
import type { FastifyInstance } from "fastify";
import * as z from "zod";
import { ApiError } from "../resources/api.ts";
import { OWN_SESSION_PATH, REDEEM_PATH, SESSIONS_PATH, TICKETS_PATH } from "../resources/dashboard.ts";
import { FOR_READERS, needs } from "./access.ts";
import type { Parts } from "./parts.ts";
import { read } from "./requests.ts";
import { endSession, grant, redeem } from "./sessions.ts";
import { hashOf, tokenIn } from "./token-secrets.ts";
import type { Tokens } from "./tokens.ts";

const redemption = z.object({ ticket: z.string() });

export function addSessionRoutes(app: FastifyInstance, { environment: { clock }, store }: Parts, tokens: Tokens): void {
  for (const [path, kind] of [
    [SESSIONS_PATH, "Session"],
    [TICKETS_PATH, "Ticket"],
  ] as const) {
    // Not for sessions, which could otherwise renew themselves for ever.
    app.post(path, FOR_READERS, async ({ headers }) => ({
      secret: await store.writeDurably((draft) => grant(draft, clock.now(), kind, hashOf(tokenIn(headers)))),
    }));
  }

  app.post(REDEEM_PATH, needs("public"), async ({ body }) => {
    const { ticket } = read(redemption, body);
    const secret = await store.writeDurably((draft) => redeem(draft, clock.now(), ticket));
    if (!secret) throw new ApiError("Unauthorized", "this link has been used, or is too old; run drover ui again");
    return { secret };
  });

  const forItsHolder = needs("viewer", { keepsToReach: true, forSessions: true });
  app.get(OWN_SESSION_PATH, forItsHolder, () => ({}));
  app.delete(`${SESSIONS_PATH}/own`, forItsHolder, async ({ headers }, reply) => {
    const hash = hashOf(tokenIn(headers));
    tokens.spare(hash, reply);
    await store.writeDurably((draft) => endSession(draft, hash));
    return {};
  });
}
