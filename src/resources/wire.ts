// The link over a network. An agent dials one connection for orders, reports and heartbeats, and one more for each
// stream, so that a stream has backpressure of its own and never holds up the rest.
import * as z from "zod";
import { API_ROOT } from "./api.ts";
import { objectName } from "./field.ts";
import { type HostEnd, hello, type Orders, report } from "./link.ts";

export const HOSTS_PATH = `${API_ROOT}/hosts`;
export const DEFAULT_GRACE_MS = 50_000;
export const BEATS_PER_GRACE = 5;
/** Between an agent's attempts to connect. */
export const LONGEST_RETRY_MS = 3000;

/** What a host's data folder knows of itself. */
const claim = z.object({
  /** Differs for each data folder, and for each copy of one. */
  identity: z.string().max(200),
  /** The store's revision when the host last heard of it, or 0. A store that is behind it has lost something. */
  seen: z.int().min(0),
  /** From one of several servers: the host that it has seen each pool without one bound to. */
  bindings: z.array(z.tuple([objectName, objectName])).optional(),
});
export type Claim = z.output<typeof claim>;

export const toServer = z.discriminatedUnion("type", [
  z.object({ type: z.literal("hello"), claim, /** Differs for each process. */ run: z.string(), hello }),
  z.object({ type: z.literal("beat") }),
  z.object({ type: z.literal("report"), report }),
  z.object({ type: z.literal("cannotOpen"), stream: z.string(), message: z.string() }),
]);
export type ToServer = z.output<typeof toServer>;

export type ToAgent =
  /** Answers the hello and each beat, in order. */
  | { type: "heard"; graceMs: number }
  | { type: "orders"; orders: Orders; revision: number }
  | { type: "open"; stream: string; request: Parameters<HostEnd["openStream"]> }
  /** The URLs of all the servers that share the store. */
  | { type: "servers"; urls: string[] }
  | { type: "refused"; message: string };

export interface HostSummary {
  name: string;
  /** `Absent`: it has never reported, or not since the store was restored. */
  state: "Ready" | "Absent" | "Silent" | "Lost" | "Fenced";
  /** When it last connected. */
  connectedAt?: string;
  pools: string[];
  machines: number;
  /** Guests on it that the store does not know. */
  strays: number;
}
