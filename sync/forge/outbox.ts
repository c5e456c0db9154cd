// Commit statuses that have yet to reach the forge. Each is stored in the same write as the outcome that it tells of.

import { shortHash } from "../../src/resources/history.ts";
import { conditionOf } from "../../src/resources/object.ts";
import { defineTable, type Row } from "../../src/resources/records.ts";
import type { Clock } from "../../src/runtime/clock.ts";
import { shortened } from "../../src/runtime/text.ts";
import type { Draft } from "../../src/store/view.ts";
import type { SourceObject } from "../status.ts";

/** `metadata.name` is the commit and `metadata.namespace` the source, so a later outcome takes an earlier one's place. */
export interface CommitStatus extends Row {
  kind: "CommitStatus";
  metadata: Row["metadata"] & { namespace: string };
  state: "success" | "pending" | "failure";
  description: string;
  queuedAt: number;
}
export const CommitStatuses = defineTable<CommitStatus>("CommitStatus");

/** GitHub refuses a longer description, and one with an emoji. */
const LONGEST_DESCRIPTION = 140;

function descriptionOf(message: string): string {
  return shortened(message.replace(/\s+/g, " ").replace(/[\u{10000}-\u{10ffff}\p{Cs}]/gu, "?"), LONGEST_DESCRIPTION);
}

/** `status` is what the source's is about to become. */
export function queueCommitStatus(
  draft: Draft,
  clock: Clock,
  source: SourceObject,
  status: SourceObject["status"],
): void {
  const [old, ready] = [conditionOf(source, "Ready"), conditionOf({ ...source, status }, "Ready")];
  const { attemptedRevision: revision } = status;
  if (!source.spec.commitStatus || !ready || !revision || ready.reason === "Unreadable") return;
  if (old?.message === ready.message && old.observedGeneration === ready.observedGeneration) return;
  const queue = (name: string, state: CommitStatus["state"], message: string): void => {
    const metadata = { name, namespace: source.metadata.name };
    const description = descriptionOf(message);
    draft.put<CommitStatus>({ kind: "CommitStatus", metadata, state, description, queuedAt: clock.now() });
  };
  const held = source.status.hold?.revision;
  // It would stay pending for ever.
  if (held && held !== revision) queue(held, "failure", `never applied, and followed by ${shortHash(revision)}`);
  queue(
    revision,
    ready.reason === "Refused" ? "failure" : status.revision === revision ? "success" : "pending",
    ready.message,
  );
}
