// The browser keeps a session and never a token. Unlike a cookie, its storage is not shared with the host's other ports.
import { REDEEM_PATH, SESSIONS_PATH, TICKET_HASH } from "../resources/dashboard.ts";
import { messageOf } from "../runtime/log.ts";
import { call, isUnauthorized } from "./server.ts";

const KEYS = { session: `drover session ${location.pathname}`, ticket: `drover ticket ${location.pathname}` };

/** `note` says why there is no secret. */
export interface Session {
  secret?: string;
  note?: string;
}

const listeners = new Set<(session: Session) => void>();

export function storedSession(): Session {
  return { secret: localStorage.getItem(KEYS.session) ?? undefined };
}

function keep(session: Session): void {
  if (session.secret) localStorage.setItem(KEYS.session, session.secret);
  else localStorage.removeItem(KEYS.session);
  for (const listener of listeners) listener(session);
}

/** Tells of signing in and out, in any tab. */
export function watchSession(listener: (session: Session) => void): void {
  listeners.add(listener);
  addEventListener("storage", ({ key }) => (key ?? KEYS.session) === KEYS.session && listener(storedSession()));
}

export async function signIn(token: string): Promise<void> {
  // A header cannot hold other characters, and the failure would look like one of the network.
  if (!/^[!-~]+$/.test(token)) throw new Error("that is not a token");
  const response = await call(token, "POST", SESSIONS_PATH).catch((error) => {
    throw isUnauthorized(error) && error.message.includes("Bearer")
      ? new Error("the server knows no such token")
      : error;
  });
  keep(await response.json());
}

/** Trades the ticket in a link from `drover ui`, if the address has one. */
export async function redeemTicket(): Promise<void> {
  if (!location.hash.startsWith(TICKET_HASH)) return;
  const ticket = location.hash.slice(TICKET_HASH.length);
  history.replaceState(null, "", "#/");
  // The server takes a second use for theft.
  if (localStorage.getItem(KEYS.ticket) === ticket && storedSession().secret) return;
  try {
    keep(await (await call(undefined, "POST", REDEEM_PATH, { ticket })).json());
    localStorage.setItem(KEYS.ticket, ticket);
  } catch (error) {
    keep({ ...storedSession(), note: messageOf(error) });
  }
}

export function noteEndOf(secret: string): void {
  if (storedSession().secret === secret) keep({ note: "the session has ended" });
}

/** The browser forgets the session even if the server cannot be told. */
export async function signOut(secret: string): Promise<void> {
  keep({});
  await call(secret, "DELETE", `${SESSIONS_PATH}/own`).catch((error) => {
    if (!isUnauthorized(error) && !storedSession().secret)
      keep({ note: `this browser has forgotten the session, but the server was not told: ${messageOf(error)}` });
  });
}
