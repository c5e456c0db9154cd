// The addresses that the dashboard's page, its server, `drover ui` and alerts agree on. A browser loads this file.
import { API_ROOT } from "./api.ts";
import { idOf, type ObjectRef } from "./object.ts";

export const FEED_PATH = "/ui/feed";
export const SESSIONS_PATH = `${API_ROOT}/sessions`;
export const TICKETS_PATH = `${API_ROOT}/tickets`;
export const REDEEM_PATH = `${TICKETS_PATH}/redeem`;
/** Outside the API's root, so that a follower answers it even while no server leads. */
export const OWN_SESSION_PATH = "/ui/session";
export const LINE_PATH = `${API_ROOT}/line`;

/** A browser can set no header on a WebSocket but its protocols. It offers this one, and its secret behind the prefix. */
export const SOCKET_PROTOCOL = "drover";
export const BEARER_PROTOCOL = "bearer.";

/** The feed says something at least this often. */
export const BEAT_MS = 2000;
export const PAGE_SIZE = 100;

/** One view of the dashboard, as the part of its URL after `#/` names it. */
export interface Place {
  /** Empty for the overview; `drift`, `commits` or `events`; a kind for its list; or an object's id. */
  path: string;
  search?: string;
  state?: string;
  /** The id of the pool or set whose machines are meant. */
  of?: string;
  /** From 1. */
  page?: number;
}

export function hashOf({ path, ...query }: Place): string {
  const given = Object.entries(query).flatMap(
    ([name, value]): Array<[string, string]> => (value ? [[name, String(value)]] : []),
  );
  return `#/${encodeURI(path)}${given.length > 0 ? `?${new URLSearchParams(given)}` : ""}`;
}

export function placeIn(hash: string): Place {
  const [, path = "", query] = /^#\/([^?]*)\??(.*)$/s.exec(hash) ?? [];
  const { search, state, of, page } = Object.fromEntries(new URLSearchParams(query));
  return { path, search, state, of, page: Math.max(Math.trunc(Number(page)), 1) || undefined };
}

export function hashOfObject(ref: ObjectRef): string {
  return hashOf({ path: idOf(ref) });
}

/** Browsers send nothing after `#` to a server, so no log on the way has the ticket. */
export const TICKET_HASH = "#ticket=";
