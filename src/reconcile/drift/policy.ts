// Whether an object is healed, only reported or left alone. A child goes by its ancestors.
import type { DriftMode } from "../../resources/drift.ts";
import { specOf } from "../../resources/kind.ts";
import { idOf, type ObjectRef, type Owner, type Resource } from "../../resources/object.ts";
import { KINDS, Machine, Source } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import { type Suspension, Suspensions } from "../../resources/suspension.ts";
import type { Change, View } from "../../store/view.ts";
import { ownedIn, ownerTerm } from "../indexes.ts";
import { objectAt } from "./suspensions.ts";

/** The object and its ancestors, and the owner of the last of them. */
export function lineageOf(view: View, ref: ObjectRef, owner: Owner | undefined): { refs: ObjectRef[]; owner?: Owner } {
  if (owner?.type !== "parent") return { refs: [ref], owner };
  const parent = { kind: owner.kind, name: owner.name, namespace: ref.namespace };
  const above = lineageOf(view, parent, objectAt(view, parent)?.metadata.owner);
  return { refs: [ref, ...above.refs], owner: above.owner };
}

export function policyFor(
  view: View,
  ref: ObjectRef,
  ownOwner: Owner | undefined,
): { mode: DriftMode; suspension?: Suspension } {
  const { refs, owner } = lineageOf(view, ref, ownOwner);
  const source = owner?.type === "source" ? view.get(Source, owner.name) : undefined;
  if (view.size(Suspensions) > 0) {
    if (source) refs.push({ kind: Source.kind, name: source.metadata.name });
    const [suspension] = refs.flatMap((each) => view.get(Suspensions, idOf(each)) ?? []);
    if (suspension) return { mode: "Suspended", suspension };
  }
  return { mode: source ? specOf(Source, source).drift : "Heal" };
}

function* machinesUnder(view: View, { kind, metadata }: Resource): Iterable<string> {
  if (kind === Machine.kind) return yield `${metadata.namespace}/${metadata.name}`;
  const term = kind === Source.kind ? ownerTerm({ type: "source", name: metadata.name }) : metadata.uid;
  for (const owned of KINDS) {
    if (owned !== Source) for (const object of view.find(ownedIn(owned), term)) yield* machinesUnder(view, object);
  }
}

const NONE: readonly string[] = [];

/** The keys of the machines whose policy this change may alter. Their hosts have to be told. */
export function machinesWithNewPolicy(view: View, { kind, before, after }: Change): Iterable<string> {
  if (kind === Suspensions.kind) {
    const object = objectAt(view, ((before ?? after) as Suspension).object);
    return object ? machinesUnder(view, object) : NONE;
  }
  if (!before || !after) return NONE;
  const [old, present] = [before as Resource, after as Resource];
  const matters =
    !sameJson(old.metadata.owner, present.metadata.owner) ||
    (kind === Source.kind && old.spec.drift !== present.spec.drift);
  return matters ? machinesUnder(view, present) : NONE;
}
