import { type Clock, timestamp } from "../runtime/clock.ts";
import { type Condition, conditionOf, type Resource } from "./object.ts";

export type Verdict = Pick<Condition, "status" | "reason" | "message">;

export function yes(reason: string, message: string = ""): Verdict {
  return { status: "True", reason, message };
}

export function no(reason: string, message: string): Verdict {
  return { status: "False", reason, message };
}

/** The object with one condition set for its present generation, or removed. The time moves only with the status. */
export function withCondition<T extends Resource<unknown>>(
  object: T,
  type: string,
  verdict: Verdict | undefined,
  clock: Clock,
): T {
  const old = conditionOf(object, type);
  const { generation } = object.metadata;
  const unchanged = verdict
    ? old?.status === verdict.status &&
      old.reason === verdict.reason &&
      old.message === verdict.message &&
      old.observedGeneration === generation
    : old === undefined;
  if (unchanged) return object;
  const conditions = object.status.conditions.filter((condition) => condition !== old);
  if (verdict) {
    const { status, reason, message } = verdict;
    const lastTransitionTime = old?.status === status ? old.lastTransitionTime : timestamp(clock);
    const position = old ? object.status.conditions.indexOf(old) : conditions.length;
    conditions.splice(position, 0, {
      type,
      status,
      reason,
      message,
      lastTransitionTime,
      observedGeneration: generation,
    });
  }
  return { ...object, status: { ...object.status, conditions } };
}

export function withReady<T extends Resource<unknown>>(object: T, verdict: Verdict, clock: Clock): T {
  return withCondition(object, "Ready", verdict, clock);
}

export function withStatus<T extends Resource<unknown>>(object: T, fields: Partial<T["status"]>): T {
  return { ...object, status: { ...object.status, ...fields } };
}
