// What a command can wait for.
import { stateOf } from "../resources/describe.ts";
import type { Kind } from "../resources/kind.ts";
import { isReady, type Resource } from "../resources/object.ts";
import { statusSchemaOf } from "../resources/schema.ts";

export interface Goal {
  /** Completes "web-1 is ...". */
  name: string;
  /** Without an object, whether the goal is met by there being none. */
  isMet(object: Resource | undefined): boolean;
}

export const READY: Goal = { name: "ready", isMet: (object) => object !== undefined && isReady(object) };

/** With `uids`, an object that was made anew under the same name counts as gone. */
export function deleted(uids?: Set<string>): Goal {
  return { name: "gone", isMet: (object) => !object || (uids !== undefined && !uids.has(object.metadata.uid)) };
}

function sameWord(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}

function oneOf(words: string[], written: string, what: string): string {
  const word = words.find((each) => sameWord(each, written));
  if (!word) throw new Error(`"${written}" is not ${what}; use one of ${words.join(", ")}`);
  return word;
}

function inState(kind: Kind, written: string): Goal {
  const states = statusSchemaOf(kind).properties?.state?.enum as string[] | undefined;
  if (!states) throw new Error(`a ${kind.kind} has no state; use --for ready`);
  const state = oneOf(states, written, `a state of a ${kind.kind}`);
  return { name: state, isMet: (object) => object !== undefined && stateOf(object) === state };
}

function withCondition(type: string, written: string = "True"): Goal {
  const status = oneOf(["True", "False", "Unknown"], written, "a status of a condition");
  if (sameWord(type, "Ready") && status === "True") return READY;
  return {
    name: `${type}=${status}`,
    isMet: (object) =>
      object?.status.conditions.some(
        (condition) =>
          sameWord(condition.type, type) &&
          condition.status === status &&
          condition.observedGeneration === object.metadata.generation,
      ) ?? false,
  };
}

export function parseGoal(written: string, kind: Kind): Goal {
  if (sameWord(written, "ready")) return READY;
  if (/^deleted?$/i.test(written)) return deleted();
  const [, state] = /^state=(.+)$/i.exec(written) ?? [];
  if (state) return inState(kind, state);
  const [, type, status] = /^condition=([^=]+)(?:=(.+))?$/i.exec(written) ?? [];
  if (type) return withCondition(type, status);
  throw new Error("--for must be ready, delete, state=STATE or condition=TYPE[=STATUS]");
}
