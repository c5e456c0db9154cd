// A browser keeps a session in place of a token. It stands for the secret that opened it, and ends with that at the latest.
import { defineTable, type Row } from "../resources/records.ts";
import { type Draft, defineIndex } from "../store/view.ts";
import { hashOf, newSecret } from "./token-secrets.ts";

const LIFE_MS = { Session: 24 * 3_600_000, Ticket: 5 * 60_000 };
const MOST_OF_ONE_TOKEN = 100;

/** `metadata.name` is the hash of its secret. */
interface Grant extends Row {
  kind: keyof typeof LIFE_MS;
  /** The hash of the token's secret. */
  parent: string;
  endsAt: number;
  /** The hash of the session that a ticket was traded for. */
  tradedFor?: string;
}

export const Sessions = defineTable<Grant>("Session");
/** Each is good for one session, so it may stand in a link. */
const Tickets = defineTable<Grant>("Ticket");

const byParent = {
  Session: defineIndex(Sessions, ({ parent }) => [parent]),
  Ticket: defineIndex(Tickets, ({ parent }) => [parent]),
};

/** Returns the secret. */
export function grant(draft: Draft, now: number, kind: Grant["kind"], parent: string): string {
  for (const old of [...draft.all({ kind })] as Grant[]) if (old.endsAt <= now) draft.delete(old);
  const newestFirst = draft.find(byParent[kind], parent).sort((one, other) => other.endsAt - one.endsAt);
  for (const old of newestFirst.slice(MOST_OF_ONE_TOKEN - 1)) draft.delete(old);
  const secret = newSecret();
  draft.put<Grant>({ kind, metadata: { name: hashOf(secret) }, parent, endsAt: now + LIFE_MS[kind] });
  return secret;
}

export function endSession(draft: Draft, hash: string): void {
  const session = draft.get(Sessions, hash);
  if (session) draft.delete(session);
}

/** Returns a session's secret. A ticket that comes twice has been copied, and the first to come may be the thief. */
export function redeem(draft: Draft, now: number, secret: string): string | undefined {
  const ticket = draft.get(Tickets, hashOf(secret));
  if (!ticket || ticket.endsAt <= now) return undefined;
  if (ticket.tradedFor) return void endSession(draft, ticket.tradedFor);
  const session = grant(draft, now, "Session", ticket.parent);
  draft.put({ ...ticket, tradedFor: hashOf(session) });
  return session;
}
