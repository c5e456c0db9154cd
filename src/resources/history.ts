// What became of each commit of a source.
import { defineTable, type Row } from "./records.ts";

/** As the commit itself has it. A plain folder's revisions have none. */
export interface CommitFacts {
  author: string;
  subject: string;
  committedAt?: string;
}

export interface ChangeCounts {
  created: number;
  updated: number;
  deleted: number;
  released: number;
}

export interface HistoryEntry extends Partial<CommitFacts> {
  revision: string;
  /** The subfolder that was read. */
  path: string;
  judgedAt: string;
  outcome: "Applied" | "Refused" | "Held" | "Frozen";
  /** The first error, or why it waits. */
  cause?: string;
  counts?: ChangeCounts;
  approvedBy?: string;
  rolledBackBy?: string;
}

/** `metadata.namespace` is the source, and `metadata.name` a number that rises. */
export interface JudgedCommit extends Row {
  kind: "JudgedCommit";
  metadata: Row["metadata"] & { namespace: string };
  entry: HistoryEntry;
}
export const JudgedCommits = defineTable<JudgedCommit>("JudgedCommit");

export const SHORTEST_HASH = 4;

export function shortHash(revision: string = ""): string {
  return revision.slice(0, 12);
}
