import { type Clock, timestamp } from "../runtime/clock.ts";
import { rememberRecent } from "../runtime/memo.ts";
import { type Stored, withParts } from "./copies.ts";
import { type Condition, conditionOf } from "./object.ts";

export type Verdict = Pick<Condition, "status" | "reason" | "message">;

export function yes(reason: string, message: string = ""): Verdict {
  return { status: "True", reason, message };
}

export function no(reason: string, message: string): Verdict {
  return { status: "False", reason, message };
}

const withOneSet = rememberRecent(
  (
    conditions: Condition[],
    type: string,
    status: Condition["status"],
    reason: string,
    message: string,
    lastTransitionTime: string,
    observedGeneration: number,
  ): Condition[] => {
    const condition = { type, status, reason, message, lastTransitionTime, observedGeneration };
    const position = conditions.findIndex((each) => each.type === type);
    return position < 0 ? conditions.concat(condition) : conditions.with(position, condition);
  },
);

/** The object with one condition set for its present generation, or removed. The time moves only with the status. */
export function withCondition<T extends Stored>(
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
  const before = object.status.conditions;
  const since = old && old.status === verdict?.status ? old.lastTransitionTime : timestamp(clock);
  const conditions = verdict
    ? withOneSet(before, type, verdict.status, verdict.reason, verdict.message, since, generation)
    : before.toSpliced(before.indexOf(old as Condition), 1);
  return withParts(object, object.metadata, { ...object.status, conditions }, object.internal);
}

export function withReady<T extends Stored>(object: T, verdict: Verdict, clock: Clock): T {
  return withCondition(object, "Ready", verdict, clock);
}

export function withStatus<T extends Stored>(object: T, fields: Partial<T["status"]>): T {
  const status: T["status"] = object.status;
  for (const name in fields) {
    if (fields[name] !== status[name])
      return withParts(object, object.metadata, { ...status, ...fields }, object.internal);
  }
  return object;
}
