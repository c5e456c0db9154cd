// Decides what one declaration or removal does to the store, or why it is refused. Nothing here writes.

import { isDeleting } from "../reconcile/controller.ts";
import { canRevive, describeUsers } from "../reconcile/finalizers.ts";
import { sameLabels } from "../reconcile/lifecycle.ts";
import type { StatusReason } from "../resources/api.ts";
import { type FieldProblem, specOf } from "../resources/kind.ts";
import { ADOPT_ANNOTATION, specPath } from "../resources/manifest.ts";
import {
  idOf,
  keyOf,
  type Manifest,
  type ObjectRef,
  type Owner,
  type Resource,
  refOf,
  type Spec,
} from "../resources/object.ts";
import type { PlannedChange } from "../resources/plan.ts";
import { type Intent, Intents } from "../resources/records.ts";
import { kindOf, Machine, Volume } from "../resources/registry.ts";
import { sameJson } from "../resources/same-json.ts";
import { unredactedSpec } from "../resources/sensitive.ts";
import type { View } from "../store/view.ts";
import { outOfBounds } from "./confinement.ts";
import { immutableChanges } from "./diff.ts";
import { beyondEditor, isFromSource } from "./editors.ts";
import { isReleased, isWantedElsewhere } from "./handover.ts";
import { describeAuthor, describeOrigin } from "./origin.ts";

/** Who writes, and how. */
export interface Author {
  owner: Owner;
  /** May declare what reaches into a host. */
  trusted: boolean;
  /** Holds an editor's token, and so is kept from what `beyondEditor` names. */
  editor?: boolean;
  force?: boolean;
  adopt?: boolean;
  /** Who stands behind the write, for the record. */
  by?: string;
}

export interface Step {
  ref: ObjectRef;
  action: PlannedChange["action"] | "none";
  manifest?: Manifest;
  /** What the decision rests on. */
  before?: Resource;
  intent?: Intent;
  /** The object's owner afterwards. */
  owner?: Owner;
  /** Set if the write goes against that owner, whose version is then kept. */
  forced?: boolean;
  by?: string;
}

export interface Refusal extends FieldProblem {
  reason: StatusReason;
  ref: ObjectRef;
}

type Seen = Pick<Step, "ref" | "before" | "intent">;

function look(view: View, ref: ObjectRef): Seen {
  return { ref, before: view.get(kindOf(ref), keyOf(ref)), intent: view.get(Intents, idOf(ref)) };
}

function refusal({ ref }: Seen, reason: StatusReason, message: string, path: FieldProblem["path"] = []): Refusal[] {
  return [{ ref, reason, message, path }];
}

/** An object that a source will bring back is still that source's while it is away. */
function ownerOf({ before, intent }: Seen): Owner | undefined {
  return before ? before.metadata.owner : intent?.owner.type === "source" ? intent.owner : undefined;
}

function wayOut(owner: Owner, author: Author): string {
  const staysPut = owner.type === "parent" || owner.type === "server";
  if (author.owner.type === "source")
    return staysPut ? "" : `, or take it over with the annotation ${ADOPT_ANNOTATION}: "true"`;
  return staysPut ? ", or force the write" : ", force the write, or adopt the object";
}

function notYours(view: View, seen: Seen, owner: Owner, author: Author): Refusal[] {
  return refusal(
    seen,
    "Conflict",
    `is owned by ${describeOrigin(view, owner, seen.ref)}; change it there${wayOut(owner, author)}`,
  );
}

function checkTrust(view: View, seen: Seen, { trusted, editor }: Author, manifest?: Manifest): Refusal[] | undefined {
  const overreach = editor && beyondEditor(view, seen.ref, manifest);
  if (overreach) return refusal(seen, "Forbidden", overreach);
  const kind = kindOf(seen.ref);
  const privileged =
    !trusted && [seen.before, manifest].some((object) => object && kind.privileged?.(specOf(kind, object)));
  return privileged
    ? refusal(seen, "Forbidden", "reaches into a host, so only an admin or a trusted source may write it")
    : undefined;
}

function checkUnprotected(seen: Seen, what: string): Refusal[] | undefined {
  const { protect, template } = (seen.before?.spec ?? {}) as { protect?: boolean; template?: { spec: Spec } };
  const field = protect ? "spec.protect" : template?.spec.protect ? "spec.template.spec.protect" : undefined;
  if (!field) return undefined;
  return refusal(seen, "Forbidden", `is protected, so it cannot be ${what}; first set ${field} to false`);
}

function decideOwner(
  view: View,
  seen: Seen,
  author: Author,
  manifest?: Manifest,
): Pick<Step, "owner" | "forced" | "by"> | Refusal[] {
  const owner = ownerOf(seen);
  if (!owner || sameJson(owner, author.owner)) return { owner: owner ?? author.owner };
  if (author.editor && isFromSource(view, seen.ref)) {
    const origin = describeOrigin(view, owner, seen.ref);
    return refusal(
      seen,
      "Forbidden",
      `is owned by ${origin}; change it in its Source, which only an admin may override`,
    );
  }
  const asksToAdopt = author.adopt || (!author.force && manifest?.metadata.annotations?.[ADOPT_ANNOTATION] === "true");
  if (asksToAdopt && owner.type !== "parent" && (owner.type !== "server" || author.owner.type === "api"))
    return { owner: author.owner };
  return author.force ? { owner, forced: true, by: describeAuthor(author) } : notYours(view, seen, owner, author);
}

function sameAsWritten(one: Manifest, other: Manifest): boolean {
  return sameJson(one.spec, other.spec) && sameLabels(one, other);
}

/** Only a source replaces an object to change an immutable field, since only a commit can be held for approval. */
function decideChange(
  view: View,
  step: Step,
  before: Resource,
  manifest: Manifest,
  bySource: boolean,
): Step | Refusal[] {
  const kind = kindOf(before);
  const refuse = ({ path, message }: FieldProblem): Refusal[] =>
    refusal(step, "Invalid", message, [...specPath(kind), ...path]);
  const immutable = immutableChanges(before, manifest);
  if (immutable.length === 0) {
    const problems = kind.checkChange?.(specOf(kind, before), specOf(kind, manifest)) ?? [];
    return problems.length > 0 ? problems.flatMap(refuse) : step;
  }
  const users = kind === Machine ? undefined : describeUsers(view, before);
  if (bySource && !users) return checkUnprotected(step, "replaced") ?? { ...step, action: "replace" };
  const message = users
    ? `cannot change while it is in use by ${users}`
    : `cannot change; delete the ${kind.kind} and create a new one`;
  return immutable.flatMap((path) => refuse({ path, message }));
}

export function decideDeclaration(view: View, given: Manifest, author: Author): Step | Refusal[] {
  const seen = look(view, refOf(given));
  const { before, intent } = seen;
  const bySource = author.owner.type === "source";
  if (bySource && isReleased(given))
    return { ...seen, action: sameJson(ownerOf(seen), author.owner) ? "release" : "none" };
  const trespass = outOfBounds(view, author.owner, seen.ref);
  if (trespass) return refusal(seen, "Forbidden", trespass);
  if (given.metadata.redacted?.length && !before) {
    return refusal(
      seen,
      "Invalid",
      "names values that were left out when it was listed; fill them in and remove this field",
      ["metadata", "redacted"],
    );
  }
  const manifest = before && given.metadata.redacted ? { ...given, spec: unredactedSpec(given, before) } : given;
  const ownership = checkTrust(view, seen, author, manifest) ?? decideOwner(view, seen, author, manifest);
  if (Array.isArray(ownership)) return ownership;
  const step: Step = { ...seen, ...ownership, manifest, action: before ? "update" : "create" };
  // Restating what was declared before neither undoes a forced write nor hurries a successor.
  if (bySource && intent && sameJson(intent.owner, author.owner) && sameAsWritten(intent.manifest, manifest))
    return { ...step, action: "none" };
  if (!before) return step;
  if (isDeleting(before) && !canRevive(view, before)) {
    return bySource
      ? { ...step, action: "create" }
      : refusal(seen, "Conflict", "is being deleted; write it again once it is gone");
  }
  const unchanged =
    sameAsWritten(before, manifest) && sameJson(before.metadata.owner, step.owner) && !isDeleting(before);
  return unchanged && (step.forced || !intent)
    ? { ...step, action: "none" }
    : decideChange(view, step, before, manifest, bySource);
}

export function decideDeletion(view: View, ref: ObjectRef, author: Author): Step | Refusal[] {
  const seen = look(view, ref);
  if (!seen.before) return refusal(seen, "NotFound", "was not found");
  const ownership =
    checkTrust(view, seen, author) ?? checkUnprotected(seen, "deleted") ?? decideOwner(view, seen, author);
  return Array.isArray(ownership) ? ownership : { ...seen, ...ownership, action: "delete" };
}

/** A source prunes only what it owns, and lets go of a volume, of what is out of its bounds, and of what another wants. */
export function decidePrune(view: View, ref: ObjectRef, author: Author): Step | Refusal[] {
  const seen = look(view, ref);
  if (!sameJson(ownerOf(seen), author.owner)) return { ...seen, action: "none" };
  if (ref.kind === Volume.kind || outOfBounds(view, author.owner, ref) || isWantedElsewhere(view, author.owner, ref))
    return { ...seen, action: "release" };
  return checkTrust(view, seen, author) ?? checkUnprotected(seen, "deleted") ?? { ...seen, action: "delete" };
}

/** Whether all that the decision rested on still stands. A change of status alone does not count. */
export function stillHolds(view: View, { ref, before, intent }: Step): boolean {
  const now = look(view, ref);
  if (now.intent !== intent || !now.before || !before) return now.intent === intent && now.before === before;
  const [present, earlier] = [now.before.metadata, before.metadata];
  const sameMetadata = (["uid", "owner", "labels", "annotations", "deletionTimestamp"] as const).every(
    (part) => present[part] === earlier[part],
  );
  const mayRevive = !isDeleting(before) || now.before === before;
  return now.before.spec === before.spec && sameMetadata && mayRevive;
}
