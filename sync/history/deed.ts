import { describeSteps } from "../../src/apply/deeds.ts";
import type { Step } from "../../src/apply/steps.ts";
import type { Deed } from "../../src/resources/audit.ts";
import type { HistoryEntry } from "../../src/resources/history.ts";
import { idOf } from "../../src/resources/object.ts";
import { Source } from "../../src/resources/registry.ts";

/** A commit that changed something, for the audit trail. Its author is the commit's own word. */
export function commitDeed(name: string, entry: HistoryEntry, steps: readonly Step[]): Deed {
  const { revision, author, approvedBy, rolledBackBy } = entry;
  const notes = [revision, approvedBy && `approved by ${approvedBy}`, describeSteps(steps)];
  return {
    by: rolledBackBy ?? (author ? `author ${author}` : "a writer of its folder"),
    action: "commit",
    object: idOf({ kind: Source.kind, name }),
    detail: notes.filter(Boolean).join("; "),
  };
}
