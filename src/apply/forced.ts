// A write against an object's owner. The owner's version is kept, with what differs from it and who is to blame.
import { isDeleting } from "../reconcile/controller.ts";
import { openDriftOf, recordDrift, restate } from "../reconcile/drift/record.ts";
import { manifestOf, sameMeaning } from "../reconcile/lifecycle.ts";
import { ApiError } from "../resources/api.ts";
import { type DriftField, describeField } from "../resources/drift.ts";
import {
  describeOwner,
  describeRef,
  idOf,
  type Manifest,
  type ObjectRef,
  type Owner,
  type Resource,
} from "../resources/object.ts";
import { type Intent, Intents } from "../resources/records.ts";
import { formatPath } from "../resources/schema.ts";
import type { Clock } from "../runtime/clock.ts";
import { recordEvent, warning } from "../store/events.ts";
import type { Draft } from "../store/view.ts";
import { fieldChanges, immutableChanges } from "./diff.ts";
import type { Step } from "./steps.ts";

const FIELDS_IN_EVENT = 5;

function differences(declared: Manifest, written: Manifest | undefined): DriftField[] {
  if (!written) return [{ path: "object", declared: "present", actual: "deleted" }];
  return fieldChanges(declared, written).map(({ path, before, after, sensitive }) => ({
    path,
    declared: before,
    actual: after,
    sensitive,
  }));
}

/** Call it before the write itself, so that healing comes before any controller acts on that. */
export function noteForcedWrite(draft: Draft, step: Step, object: Resource | undefined, clock: Clock): void {
  const { ref, intent, manifest: written, by } = step;
  const owner = step.owner as Owner;
  const declared = intent?.manifest ?? object;
  if (!declared || intent?.cause === "successor" || (!intent && object && isDeleting(object))) return;
  const fields = differences(declared, written);
  const summary = `${written ? "changed" : "deleted"} by force`;
  if (object && fields.length > 0) {
    const diff = written ? `; ${fields.slice(0, FIELDS_IN_EVENT).map(describeField).join("; ")}` : "";
    recordEvent(
      draft,
      clock,
      object,
      warning("Forced", `${summary} through ${by}, against ${describeOwner(owner)}${diff}`),
    );
  }
  // Neither has a version to go back to.
  if (owner.type === "api" || owner.type === "server") return;
  if (fields.length === 0) return void forget(draft, ref, `put back by ${by}`, clock);
  const [immutable] = written ? immutableChanges(declared, written) : [];
  const child = owner.type === "parent" ? object : undefined;
  draft.put<Intent>({
    kind: "Intent",
    metadata: { name: idOf(ref) },
    cause: "forced",
    owner,
    manifest: manifestOf(declared),
    replaces: immutable && formatPath(["spec", ...immutable]),
    child: child && {
      uid: child.metadata.uid,
      generation: child.metadata.generation + (written && !sameMeaning(child, written) ? 1 : 0),
    },
  });
  recordDrift(draft, clock, { level: "object", object: ref, summary, fields, by }, owner);
}

function forget(draft: Draft, ref: ObjectRef, note: string, clock: Clock): void {
  const intent = draft.get(Intents, idOf(ref));
  const drift = openDriftOf(draft, "object", ref);
  if (intent) draft.delete(intent);
  if (drift) restate(draft, clock, drift, { state: "Resolved", note });
}

/** Terraform writes nothing when its configuration has been changed to match, so then a person has to say so. */
export function dismissDrift(draft: Draft, clock: Clock, ref: ObjectRef, by: string): void {
  const owner = openDriftOf(draft, "object", ref) && draft.get(Intents, idOf(ref))?.owner;
  if (!owner) throw new ApiError("NotFound", `${describeRef(ref)} has no forced change to dismiss`);
  if (owner.type !== "terraform")
    throw new ApiError("Conflict", `${describeRef(ref)} is declared by ${describeOwner(owner)}; change it there`);
  forget(draft, ref, `dismissed by ${by}`, clock);
}
