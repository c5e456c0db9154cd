// The one place where the outcome of a look becomes a Source's status, its inventory and an event.
import type { Step } from "../src/apply/steps.ts";
import { ApiError } from "../src/resources/api.ts";
import { no, type Verdict, withReady, withStatus, yes } from "../src/resources/conditions.ts";
import { shortHash } from "../src/resources/history.ts";
import type { ResourceOf } from "../src/resources/kind.ts";
import { conditionOf } from "../src/resources/object.ts";
import { Source } from "../src/resources/registry.ts";
import type { Clock } from "../src/runtime/clock.ts";
import { firstOf } from "../src/runtime/text.ts";
import { recordDeed } from "../src/store/audit.ts";
import { normal, recordEvent, warning } from "../src/store/events.ts";
import type { Draft } from "../src/store/view.ts";
import type { Change } from "./change.ts";
import { queueCommitStatus } from "./forge/outbox.ts";
import { commitDeed } from "./history/deed.ts";
import { entryFor } from "./history/entry.ts";
import { logCommit } from "./history/log.ts";
import { recordClaims, recordInventory } from "./inventory.ts";
import type { Snapshot } from "./origin.ts";

export type SourceObject = ResourceOf<typeof Source>;
type Status = SourceObject["status"];

export type Outcome =
  | { type: "applied"; snapshot: Snapshot; change: Change; steps?: readonly Step[] }
  | { type: "refused"; snapshot: Snapshot; errors: string[]; claims?: string[] }
  | { type: "held"; snapshot: Snapshot; hold: NonNullable<Status["hold"]> }
  | { type: "unreadable"; cause: string };

const ERRORS_KEPT = 100;
const ERRORS_IN_MESSAGE = 5;

function describe(source: SourceObject, outcome: Outcome): { verdict: Verdict; fields: Partial<Status> } {
  if (outcome.type === "unreadable") return { verdict: no("Unreadable", outcome.cause), fields: {} };
  const { revision, branch, tag } = outcome.snapshot;
  const judged = { attemptedRevision: revision, errors: undefined, hold: undefined };
  switch (outcome.type) {
    case "applied": {
      const { objects, skipped } = outcome.change;
      const { url, branch: named } = source.spec;
      const defaultBranch = url && branch && named === undefined ? { url, name: branch } : undefined;
      const fields = { ...judged, revision, tag, objects, skipped, defaultBranch };
      const { rollback } = source.status;
      if (rollback) {
        const message = `${shortHash(revision)} is in force, pinned by ${rollback.by} until drover resume`;
        return {
          verdict: yes("RolledBack", message),
          fields: { ...fields, defaultBranch: source.status.defaultBranch },
        };
      }
      return { verdict: yes("Applied", `${shortHash(revision)} is in force`), fields };
    }
    case "refused": {
      const { errors } = outcome;
      const causes = firstOf(errors, ERRORS_IN_MESSAGE).join("\n");
      const fields = { ...judged, errors: errors.slice(0, ERRORS_KEPT) };
      return { verdict: no("Refused", `${shortHash(revision)} is refused: ${causes}`), fields };
    }
    case "held": {
      const { hold } = outcome;
      const message = `${shortHash(revision)} ${hold.freeze ? "waits" : "is held for drover approve"}: ${hold.reasons.join("; ")}`;
      return { verdict: no(hold.freeze ? "Frozen" : "Held", message), fields: { ...judged, hold } };
    }
  }
}

/** `judged` is the Source as it stood when the look began. An outcome that is already recorded writes nothing. */
export function recordOutcome(draft: Draft, clock: Clock, judged: SourceObject, outcome: Outcome): void {
  const source = draft.get(Source, judged.metadata.name);
  if (source?.metadata.uid !== judged.metadata.uid || source.metadata.deletionTimestamp) {
    throw new ApiError("NotFound", `Source ${judged.metadata.name} is being deleted`);
  }
  const { name } = source.metadata;
  if (outcome.type === "applied") recordInventory(draft, name, outcome.change);
  if (outcome.type !== "unreadable") {
    recordClaims(draft, name, (outcome.type === "refused" && outcome.claims) || []);
    const entry = entryFor(judged, outcome, clock);
    logCommit(draft, name, entry);
    if (outcome.type === "applied" && outcome.steps?.length)
      recordDeed(draft, clock, "changes", commitDeed(name, entry, outcome.steps));
  }
  const { verdict, fields } = describe(judged, outcome);
  // An approval that came in during this look stands for the next.
  if (fields.hold && fields.hold.digest === source.status.hold?.digest)
    fields.hold = { ...source.status.hold, ...fields.hold };
  // The condition names the generation that was judged, which may no longer be the newest.
  const { status } = withReady(withStatus({ ...source, metadata: judged.metadata }, fields), verdict, clock);
  draft.put({ ...source, status });
  queueCommitStatus(draft, clock, source, status);
  if (conditionOf(source, "Ready")?.message === verdict.message) return;
  recordEvent(draft, clock, source, (outcome.type === "applied" ? normal : warning)(verdict.reason, verdict.message));
}
