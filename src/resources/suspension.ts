import * as z from "zod";
import { duration } from "./field.ts";
import { conditionOf, type ObjectRef, type Resource } from "./object.ts";
import { defineTable, type Row } from "./records.ts";

/** An order to leave an object alone, with all that it owns. `metadata.name` is the object's id. */
export interface Suspension extends Row {
  kind: "Suspension";
  object: ObjectRef;
  until: string;
  by: string;
  reason?: string;
}
export const Suspensions = defineTable<Suspension>("Suspension");

/** The type of the condition that a suspended object has. */
export const SUSPENDED = "Suspended";

export const suspendRequest = z
  .strictObject({ duration: duration(1000).prefault("4h"), reason: z.string().max(200).optional() })
  .prefault({});

export function describeSuspension({ until, by, reason }: Pick<Suspension, "until" | "by" | "reason">): string {
  return `until ${until.replace(/\.\d+Z$/, "Z")}, by ${by}${reason ? `: ${reason}` : ""}`;
}

/** Until when, by whom and why the object is suspended, if it is. */
export function suspensionNote(object: Resource<unknown>): string | undefined {
  return conditionOf(object, SUSPENDED)?.message;
}
