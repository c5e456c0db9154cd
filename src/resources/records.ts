// What drover stores for itself, beside the objects that users declare. The API shows none of it but events.
import type { Event } from "./event.ts";
import type { Manifest, Named, Owner } from "./object.ts";

/** The least that the store needs of anything it keeps. */
export interface Row {
  kind: string;
  metadata: Named & { resourceVersion?: string };
}

/** Of a stored row's last write. */
export function revisionOf({ metadata }: Row): number {
  return Number(metadata.resourceVersion);
}

export function olderFirst(one: Row, other: Row): number {
  return revisionOf(one) - revisionOf(other);
}

/** Names the rows of one kind, and carries their type. */
export interface Table<R extends Row = Row> {
  kind: string;
  rowType?: R;
}

export function defineTable<R extends Row>(kind: R["kind"]): Table<R> {
  return { kind };
}

export const Events = defineTable<Event>("Event");

/** One file of the commit in force: a source's inventory, from which it prunes. Its namespace is the source's name. */
export interface SourceFile extends Row {
  kind: "SourceFile";
  /** `metadata.name` is the file's path. */
  metadata: Row["metadata"] & { namespace: string };
  /** Changes whenever reading the file could give another result. */
  digest: string;
  /** The id of each object that the file declares. */
  objects: string[];
  /** For each of those, a hash of the text that declares it, so that an edit parses only the documents it touches. */
  fingerprints: string[];
  skipped: number;
  /** Set if it also has objects that it releases, which are not among `objects`. */
  releases?: true;
  /** The folder that the source reads, if that has a kustomization. */
  builtAt?: string;
  /** Set if it is skipped for want of a key: a hash of the keys that were tried, and the names of its Secrets. */
  locked?: { tried: string; names: string[] };
}
export const SourceFiles = defineTable<SourceFile>("SourceFile");

/** An owner's version of an object, kept while the live one differs from it. `metadata.name` is the object's id. */
export interface Intent extends Row {
  kind: "Intent";
  /** `forced`: another writer changed or deleted the object. `successor`: its predecessor has yet to go. */
  cause: "forced" | "successor";
  owner: Owner;
  manifest: Manifest;
  /** An immutable field that the live object has otherwise. */
  replaces?: string;
  /** Set on a successor that a rollback declared: it takes back disks that were trashed since this time. */
  restoreSince?: string;
  /** A child as the forced write left it. Any later change is its parent's. */
  child?: { uid: string; generation: number };
}
export const Intents = defineTable<Intent>("Intent");

/** The objects of other owners that a source's newest commit declares. `metadata.name` is the source's. */
export interface SourceClaim extends Row {
  kind: "SourceClaim";
  objects: string[];
}
export const SourceClaims = defineTable<SourceClaim>("SourceClaim");
