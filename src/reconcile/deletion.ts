// Removes each deleted object once it waits for nothing, and until then says what it waits for.

import { no, withReady } from "../resources/conditions.ts";
import { idOf, keyOf, type ObjectRef, parseId, type Resource, refOf } from "../resources/object.ts";
import { referencesOf } from "../resources/references.ts";
import { Image, KINDS, Machine, MachinePool, Network, Source } from "../resources/registry.ts";
import type { Change, View } from "../store/view.ts";
import { isCloud } from "./cloud/tables.ts";
import { type Controller, isDeleting, watch } from "./controller.ts";
import { finalizersOf } from "./finalizers.ts";
import { findImage } from "./image-names.ts";
import type { PublicHolder } from "./networks/public-holders.ts";
import { releaseSource } from "./release.ts";
import type { StoredMachine, StoredVolume } from "./tables.ts";

function holderOf(object: Resource | undefined): string | undefined {
  return (object?.status as { machine?: string } | undefined)?.machine;
}

/** The objects that may have been waiting for this one to let go of them. */
function letGoBy(before: Resource, after: Resource | undefined): ObjectRef[] {
  const { namespace, owner } = before.metadata;
  const refs = before.spec === after?.spec ? [] : referencesOf(before);
  if (!after && owner?.type === "parent") refs.push({ kind: owner.kind, namespace, name: owner.name });
  const holder = holderOf(before);
  if (holder && holder !== holderOf(after)) refs.push({ kind: Machine.kind, namespace, name: holder });
  const { publicNetwork } = (before as PublicHolder).status;
  if (publicNetwork) refs.push(parseId(`${Network.kind}/${publicNetwork}`));
  const placements = (before as StoredMachine).internal?.placements;
  if (placements && placements !== (after as StoredMachine | undefined)?.internal?.placements) {
    for (const { pool } of placements) refs.push({ kind: MachinePool.kind, name: pool });
  }
  const disk = (before as StoredVolume).internal?.disk;
  if (disk && isCloud(disk)) refs.push({ kind: MachinePool.kind, name: disk.pool });
  return refs;
}

function concerned({ before, after }: Change<Resource>, view: View): string[] {
  const ids = after && isDeleting(after) ? [idOf(refOf(after))] : [];
  for (const ref of before ? letGoBy(before, after) : []) {
    const object =
      ref.kind === Image.kind ? findImage(view, ref.name) : (view.get(ref, keyOf(ref)) as Resource | undefined);
    if (typeof object === "object" && isDeleting(object)) ids.push(idOf(refOf(object)));
  }
  return ids;
}

export const deletionController: Controller = {
  name: "deletion",
  watches: KINDS.map((kind) => watch(kind, concerned)),
  reconcile(draft, id, { clock }) {
    const ref = parseId(id);
    const object = draft.get(ref, keyOf(ref)) as Resource | undefined;
    if (!object || !isDeleting(object)) return;
    if (object.kind === Source.kind && releaseSource(draft, ref.name) === "again") return "again";
    const finalizers = object.kind === Source.kind ? [] : finalizersOf(draft, object);
    if (!finalizers[0]) return void draft.delete(object);
    const metadata = { ...object.metadata, finalizers: finalizers.map(({ name }) => name) };
    draft.put(withReady({ ...object, metadata }, no("Terminating", finalizers[0].waitsFor), clock));
  },
};
