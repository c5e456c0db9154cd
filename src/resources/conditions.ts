import { type Clock, timestamp } from "../runtime/clock.ts";
import { rememberRecent } from "../runtime/memo.ts";
import { type Condition, conditionOf, type Resource } from "./object.ts";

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
  const before = object.status.conditions;
  const since = old && old.status === verdict?.status ? old.lastTransitionTime : timestamp(clock);
  const conditions = verdict
    ? withOneSet(before, type, verdict.status, verdict.reason, verdict.message, since, generation)
    : before.filter((condition) => condition !== old);
  return { ...object, status: { ...object.status, conditions } };
}

export function withReady<T extends Resource<unknown>>(object: T, verdict: Verdict, clock: Clock): T {
  return withCondition(object, "Ready", verdict, clock);
}

export function withStatus<T extends Resource<unknown>>(object: T, fields: Partial<T["status"]>): T {
  return { ...object, status: { ...object.status, ...fields } };
}
