import type { ObjectRef } from "./object.ts";

export interface FieldChange {
  path: string;
  /** Both values are left out for a sensitive field. */
  before?: unknown;
  after?: unknown;
  sensitive?: true;
}

/** What a write does to an object that it names. `release` keeps the object but gives up owning it. */
export interface PlannedChange extends ObjectRef {
  action: "create" | "update" | "replace" | "delete" | "release";
  fields?: FieldChange[];
}

/** What then happens to a machine or a disk, once the controllers have come to rest. */
export interface PlannedEffect extends ObjectRef {
  effect: "place" | "wait" | "move" | "restart" | "stop" | "replace" | "destroy" | "trash" | "erase";
  /** The pool for `place`; the reason for `wait`; where and how for an eviction. */
  detail?: string;
  /** Whether the machine was disposable before the write. */
  disposable?: boolean;
}

export interface Plan {
  changes: PlannedChange[];
  effects: PlannedEffect[];
  unchanged: number;
}
