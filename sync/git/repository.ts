import type { Git } from "./git.ts";

export const HEADS = "refs/heads/";
export const TAGS = "refs/tags/";

export interface Branches {
  /** The newest commit of each branch. */
  commits: Map<string, string>;
  /** The branch that the repository calls its default. */
  head?: string;
}

export interface Repository {
  /** All the branches, or at least the one named if it exists. */
  branches(only?: string): Promise<Branches>;
  /** What each tag names: an annotated tag's own hash, or else a commit's. */
  tags(): Promise<Map<string, string>>;
  /** Makes the object of a full ref name readable. If the ref has moved since it was listed, that may be a newer one. */
  obtain(ref: string, object: string): Promise<{ git: Git; object: string }>;
  /** Throws away what was obtained, when it turns out to be unreadable. */
  discard?(): Promise<void>;
}

/** Reads lines of `HASH<tab>PREFIXNAME`. */
export function refsIn(listing: string, prefix: string): Map<string, string> {
  const lines = listing.matchAll(new RegExp(`^([\\da-f]+)\\t${prefix}([^\\t\\n]+)`, "gm"));
  return new Map(Array.from(lines, ([, object = "", name = ""]) => [name, object]));
}
