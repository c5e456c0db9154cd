// What the server tells the dashboard's page. It works each view out itself, so a page never holds the fleet.
import type { DriftItem, DriftReport } from "./drift.ts";
import type { Event } from "./event.ts";
import type { HistoryEntry } from "./history.ts";
import type { ResourceOf } from "./kind.ts";
import type { Condition, ObjectRef } from "./object.ts";
import type { Source } from "./registry.ts";
import type { Caller } from "./token.ts";

/** `busy` passes by itself, and `warn` waits for somebody. */
export type Tone = "good" | "idle" | "busy" | "warn" | "bad";
export type Cells = Record<string, string | number | undefined>;

export interface Page<T> {
  items: T[];
  total: number;
  /** From 1. */
  number: number;
}

export interface Meter {
  label: string;
  text: string;
  /** Absent if there is no cap. */
  share?: number;
}

export interface PoolUse {
  meters: Meter[];
  taints: string[];
}

export interface Listed {
  ref: ObjectRef;
  tone: Tone;
  state: string;
  createdAt: string;
  cells: Cells;
  use?: PoolUse;
  hasDrifted?: boolean;
}

export interface StateCount {
  state: string;
  count: number;
}

/** One reason why the fleet is not as declared. */
export interface Concern {
  tone: Tone;
  title: string;
  lines: string[];
  action: string;
  hash: string;
}

export interface Commit extends HistoryEntry {
  source: string;
  isInForce: boolean;
  cells: Cells;
}

export type SourceStatus = ResourceOf<typeof Source>["status"];

export interface OverviewScreen {
  view: "overview";
  concerns: Concern[];
  sources: Listed[];
  states: StateCount[];
  capacity: Meter[];
  pools: Page<Listed>;
  commits: Commit[];
  events: Event[];
}

export interface ListScreen extends Page<Listed> {
  view: "list";
  kind: string;
  kinds: string[];
  /** Of all that match the search, whatever state is asked for. */
  states: StateCount[];
}

export interface Description extends Listed {
  uid: string;
  facts: Record<string, string | undefined>;
  /** Set if its owner is an object. */
  owner?: ObjectRef;
  declared: { file?: string; revision?: string };
  conditions: Condition[];
  /** Both in YAML. */
  spec: string;
  status?: string;
  attachments: Array<{ ref: ObjectRef; cells: Cells }>;
  /** Of a pool or a set. */
  machines?: Page<Listed>;
  source?: { status: SourceStatus; commits: Commit[] };
}

export interface ObjectScreen {
  view: "object";
  ref: ObjectRef;
  /** Absent if there is no such object, or the caller may not see it. */
  object?: Description;
  drift: DriftItem[];
  events: Event[];
}

export type DriftScreen = { view: "drift"; suspensions: DriftReport["suspensions"] } & Page<DriftItem>;
export type CommitsScreen = { view: "commits"; holding: string[] } & Page<Commit>;
export type EventsScreen = { view: "events" } & Page<Event>;

export type Screen =
  OverviewScreen | ListScreen | ObjectScreen | DriftScreen | CommitsScreen | EventsScreen | { view: "unknown" };

/** The answer to "does the fleet match Git?", which every view shows. */
export interface Standing {
  tone: Tone;
  headline: string;
  drifted: number;
  held: number;
}

export interface Showing {
  /** The place that the page asked for. */
  hash: string;
  screen: Screen;
  standing: Standing;
  caller: Pick<Caller, "name" | "role" | "namespaces">;
}

/** One message of the feed. Without `showing`, nothing has changed. */
export interface Frame {
  now: number;
  /** The server cannot keep up with its database. */
  isBehind: boolean;
  showing?: Showing;
}
