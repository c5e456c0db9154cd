// Makes sure that a write reaches the very object that its writer means, and that no two objects share a uid.
import { machinesByVm, straysById, volumesByDisk } from "../reconcile/indexes.ts";
import { TrashEntries } from "../reconcile/trash/entries.ts";
import { type DeclaredMetadata, keyOf, type ObjectRef, type Resource, refOf } from "../resources/object.ts";
import { KINDS, kindOf } from "../resources/registry.ts";
import { perKind } from "../resources/schema.ts";
import { defineIndex, type View } from "../store/view.ts";
import { describeOrigin } from "./origin.ts";
import type { Refusal } from "./steps.ts";

const byUid = perKind((kind) =>
  defineIndex(
    kind,
    ({ metadata }) => [metadata.uid],
    ({ metadata }) => metadata.uid,
  ),
);

const trashById = defineIndex(TrashEntries, ({ id }) => [id]);

export function checkPreconditions(
  object: Resource,
  expected: Pick<DeclaredMetadata, "uid" | "resourceVersion">,
): Refusal[] | undefined {
  const conflict = (message: string): Refusal[] => [{ ref: refOf(object), reason: "Conflict", path: [], message }];
  const { uid, resourceVersion } = object.metadata;
  if (expected.uid && expected.uid !== uid) return conflict(`is another object of that name, with uid ${uid}`);
  if (expected.resourceVersion && expected.resourceVersion !== resourceVersion)
    return conflict("has changed since it was read; read it again");
  return undefined;
}

/** A uid names a vm or a disk on its host, so a second object with the same one would share it. */
export function checkNewIdentity(view: View, ref: ObjectRef, uid: string | undefined): Refusal[] | undefined {
  const existing = view.get(kindOf(ref), keyOf(ref));
  if (existing) {
    const { owner } = existing.metadata;
    const whose = owner ? `, owned by ${describeOrigin(view, owner, ref)}` : "";
    return [{ ref, reason: "AlreadyExists", path: [], message: `already exists${whose}` }];
  }
  if (uid === undefined) return undefined;
  const taken = KINDS.some((kind) => view.count(byUid(kind), uid) > 0) || isOnSomeHost(view, uid);
  return taken
    ? [{ ref, reason: "Conflict", path: ["metadata", "uid"], message: "belongs to another object" }]
    : undefined;
}

function isOnSomeHost(view: View, id: string): boolean {
  return [machinesByVm, volumesByDisk, straysById, trashById].some((index) => view.count(index, id) > 0);
}
