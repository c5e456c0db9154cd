import type { ObjectRef } from "./object.ts";
import type { PackedRecipes } from "./recipe.ts";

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
  /** A disk that is not disposable would be lost where there is no trash. */
  final?: true;
  /** Part of a set's rolling update, which goes a few members at a time and is not held. */
  rolling?: true;
}

export interface Plan {
  changes: PlannedChange[];
  effects: PlannedEffect[];
  unchanged: number;
  /** Set if working out the effects took too long, so that the last of them are missing. */
  cutShort?: true;
}

/** What a client needs to know of a Source to send only the files that differ. */
export interface SourceInventory {
  revision?: string;
  /** The hash of each file in force. It is empty for one with sensitive values, unless the caller may see those. */
  files: Array<[name: string, hash: string]>;
}

/** A commit that has not been made, as it differs from the one in force. */
export interface ProposedCommit {
  /** The revision of the inventory that it was compared with. */
  base?: string;
  unchanged: string[];
  /** Contents are in base64. */
  changed: Array<[name: string, content: string]>;
  /** What kustomizations do to the changed files. */
  kustomized?: PackedRecipes;
  /** What tells a removal that a kustomization causes from one that was asked for. Absent for a part of a source. */
  layout?: {
    /** The folder that is read, and whether it has a kustomization itself. */
    start: { folder: string; isBuilt: boolean };
    /** Files in force that are still there, and no longer read. */
    unlisted: string[];
    /** Files in force whose kustomization counts as another tool's, with what drover would refuse in it. */
    passedOver: Array<[name: string, refusals: string[]]>;
    /** The changed files whose bytes are as in force. */
    sameBytes: string[];
  };
  /**
   * The sensitive fields of the changed files that are as in the base, by `sensitiveFieldId`. A blind caller
   * that has the base gives this, and all other such fields then count as changed.
   */
  sameSensitive?: string[];
}

export interface Judgement extends Plan {
  /** Set if it is judged as a commit to this Source, and not as an apply. */
  source?: string;
  /** Why it would be refused. */
  errors: string[];
  /** Why it would wait for approval. */
  held: string[];
  notes: string[];
}

/** A proposal is answered with a judgement, or with the unchanged files that have to be sent after all. */
export type ProposalAnswer = (Judgement & { need?: undefined }) | { need: string[] };
