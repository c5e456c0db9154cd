// Drift has two levels: an object forced away from what its owner declared, and reality away from the object.
import * as z from "zod";
import { doubledMs } from "../runtime/backoff.ts";
import { shortened } from "../runtime/text.ts";
import { API_ROOT } from "./api.ts";
import { idOf, type ObjectRef, type Owner } from "./object.ts";
import { defineTable, type Row } from "./records.ts";
import type { Suspension } from "./suspension.ts";

/** Both values are left out for a sensitive field. */
const driftField = z.object({
  path: z.string(),
  declared: z.unknown().optional(),
  actual: z.unknown().optional(),
  sensitive: z.literal(true).optional(),
});
export type DriftField = z.output<typeof driftField>;

/** It ends as `Healed` if drover undid it, and as `Resolved` if it went away otherwise. */
const driftState = z.enum(["Healing", "BackingOff", "Reported", "Suspended", "Blocked", "Healed", "Resolved"]);
export type DriftState = z.output<typeof driftState>;

export function hasEnded({ state }: { state: DriftState }): boolean {
  return state === "Healed" || state === "Resolved";
}

export type DriftMode = "Heal" | "Report" | "Suspended";

/** How a vm last departed from its order. Every later report repeats it, since reports overtake each other. */
export const vmDrift = z.object({
  id: z.string(),
  /** The order that it departed from. */
  revision: z.int(),
  summary: z.string(),
  fields: z.array(driftField),
  by: z.string().optional(),
  state: driftState,
});
export type VmDrift = z.output<typeof vmDrift>;

/** What a host needs to tell drift from work not yet done, even just after its own start. */
export interface DriftTerms {
  mode: DriftMode;
  /** The server has heard that this very order was carried out. */
  carriedOut: boolean;
  latest?: VmDrift;
}

export interface Finding {
  level: "object" | "reality";
  object: ObjectRef;
  summary: string;
  fields: DriftField[];
  by?: string;
}

/** One episode. It is kept for QUIET_MS after its end, so that a repeat is known for one. */
export interface Drift extends Row, Finding {
  kind: "Drift";
  /** The object itself, or the ancestor that was declared by hand, and who owns that. */
  root: ObjectRef;
  owner?: Owner;
  labels: Record<string, string>;
  since: string;
  state: DriftState;
  /** What drover did about it, or needs. */
  note: string;
  /** How often it has been healed with no quiet spell between, and when an episode last ended. */
  heals: number;
  endedAt?: string;
  /** Set once healing has backed off, until it is quiet. */
  recurring?: true;
  /** Set for a guest that no machine stands for. */
  stray?: true;
}
export const Drifts = defineTable<Drift>("Drift");

export function driftKey(level: Finding["level"], object: ObjectRef): string {
  return `${level}/${idOf(object)}`;
}

/** Drift as the API lists it. */
export interface DriftItem extends Finding, Pick<Drift, "owner" | "since" | "state" | "note"> {
  file?: string;
  revision?: string;
}

export const QUIET_MS = 60_000;
const HEALS_BEFORE_BACKOFF = 5;
const LONGEST_BACKOFF_MS = 5 * 60_000;

/** How long after the last of so many heals the next one is due. */
export function backoffMs(heals: number): number {
  return heals < HEALS_BEFORE_BACKOFF ? 0 : doubledMs(1000, heals - HEALS_BEFORE_BACKOFF, LONGEST_BACKOFF_MS);
}

const LONGEST_VALUE = 120;

function shown(value: unknown): string {
  const text = value === undefined ? "(none)" : typeof value === "string" ? value : JSON.stringify(value);
  return shortened(text, LONGEST_VALUE);
}

export function describeField({ path, declared, actual, sensitive }: DriftField): string {
  return sensitive ? `${path}: changed (sensitive)` : `${path}: declared ${shown(declared)}, found ${shown(actual)}`;
}

export const DRIFT_PATH = `${API_ROOT}/drift`;

export interface DriftReport {
  items: DriftItem[];
  suspensions: Array<Omit<Suspension, keyof Row>>;
}
