import type { Git } from "./git.ts";

export const HEADS = "refs/heads/";

export interface Branches {
  /** The newest commit of each branch. */
  commits: Map<string, string>;
  /** The branch that the repository calls its default. */
  head?: string;
}

export interface Repository {
  /** All the branches, or at least the one named if it exists. */
  branches(only?: string): Promise<Branches>;
  /** Makes a branch's commit readable. If the branch has moved since it was listed, that may be a newer one. */
  obtain(branch: string, commit: string): Promise<{ git: Git; commit: string }>;
  /** Throws away what was obtained, when it turns out to be unreadable. */
  discard?(): Promise<void>;
}

/** Reads lines of `HASH<tab>refs/heads/NAME`. */
export function commitsIn(listing: string): Map<string, string> {
  const lines = listing.matchAll(/^([\da-f]+)\trefs\/heads\/([^\t\n]+)/gm);
  return new Map(Array.from(lines, ([, commit = "", branch = ""]) => [branch, commit]));
}
