// A machine's hold on its volumes and interfaces. Each has one holder, who lets go only when its host has.

import { withStatus } from "../../resources/conditions.ts";
import type { Kind } from "../../resources/kind.ts";
import { ephemeralName } from "../../resources/kinds/machine.ts";
import {
  API_VERSION,
  describeOwner,
  keyOf,
  type Manifest,
  type Owner,
  type Resource,
  type Spec,
} from "../../resources/object.ts";
import { Volume } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import type { Draft } from "../../store/view.ts";
import { type Context, isDeleting } from "../controller.ts";
import { ATTACHMENT_KINDS, heldIn } from "../indexes.ts";
import { deleteObject, newObject, redeclared, revived, sameMeaning } from "../lifecycle.ts";
import type { StoredMachine, StoredVolume } from "../tables.ts";
import { withVolumeStatus } from "../volume.ts";

export type Attachment = Resource<Spec, { machine?: string }>;

/** One item of a machine's `volumes` or `networkInterfaces`. */
export interface Slot {
  device: string;
  /** The spec of the object to make, as it was written. */
  ephemeral?: Spec;
  labels?: Record<string, string>;
  standalone?: string;
}

function attachmentName(machine: StoredMachine, { device, standalone }: Slot): string {
  return standalone ?? ephemeralName(machine.metadata.name, device);
}

export function isChildOf(machine: StoredMachine, { metadata: { owner } }: Attachment): boolean {
  return owner?.type === "parent" && owner.uid === machine.metadata.uid;
}

function claimStandalone(machine: StoredMachine, object: Attachment | undefined): Attachment | string {
  if (!object) return "does not exist";
  const { owner } = object.metadata;
  if (owner?.type === "parent") return `is an ephemeral part of ${describeOwner(owner)}`;
  if (object.status.machine === machine.metadata.name) return object;
  if (object.status.machine) return `is in use by Machine ${object.status.machine}`;
  return isDeleting(object) ? "is being deleted" : withStatus(object, { machine: machine.metadata.name });
}

function claimEphemeral(
  machine: StoredMachine,
  object: Attachment | undefined,
  manifest: Manifest,
  context: Context,
): Attachment | string {
  const { name, uid } = machine.metadata;
  const owner: Owner = { type: "parent", kind: machine.kind, name, uid };
  if (!object) return withStatus<Attachment>(newObject(manifest, owner, context), { machine: name });
  if (!isChildOf(machine, object)) return "already exists and is not this machine's, so it is left alone";
  if (!object.status.machine) return "is being replaced";
  const alive = isDeleting(object) ? revived(object) : object;
  const { labels } = manifest.metadata;
  const kept = sameJson(alive.metadata.labels, labels) ? alive : { ...alive, metadata: { ...alive.metadata, labels } };
  if (sameMeaning(kept, manifest)) return kept;
  if (kept.kind !== Volume.kind) {
    const { publicIp, publicIpFrom } = kept.spec;
    const changesInPlace = sameMeaning(kept, { ...manifest, spec: { ...manifest.spec, publicIp, publicIpFrom } });
    return changesInPlace ? redeclared(kept, { ...manifest, metadata: kept.metadata }, owner) : "is being replaced";
  }
  const shrinks = Volume.checkChange?.(Volume.spec.parse(kept.spec), Volume.spec.parse(manifest.spec)).length;
  return shrinks ? kept : redeclared(kept, { ...manifest, metadata: kept.metadata }, owner);
}

/** The slot's object, made or claimed as need be but not yet stored; or undefined, with the reason added to `waits`. */
export function claim(
  draft: Draft,
  machine: StoredMachine,
  kind: Kind,
  slot: Slot,
  waits: string[],
  context: Context,
): Attachment | undefined {
  const metadata = { name: attachmentName(machine, slot), namespace: machine.metadata.namespace };
  const object: Attachment | undefined = draft.get(kind, keyOf(metadata));
  const claimed = slot.ephemeral
    ? claimEphemeral(
        machine,
        object,
        {
          apiVersion: API_VERSION,
          kind: kind.kind,
          metadata: { ...metadata, labels: slot.labels },
          spec: slot.ephemeral,
        },
        context,
      )
    : claimStandalone(machine, object);
  if (typeof claimed !== "string") return claimed;
  waits.push(`${kind.kind} ${metadata.name} ${claimed}`);
  return undefined;
}

/** Lets go of all that the machine holds but `kept`, and deletes those that are its own. Its host must be done with them. */
export function releaseOthers(
  draft: Draft,
  machine: StoredMachine,
  kept: readonly Attachment[],
  context: Context,
): void {
  for (const kind of ATTACHMENT_KINDS) {
    for (const held of draft.find<Attachment>(heldIn(kind), keyOf(machine.metadata))) {
      if (kept.some(({ metadata }) => metadata.uid === held.metadata.uid)) continue;
      const free = withStatus(held, { machine: undefined });
      if (isChildOf(machine, held) && !isDeleting(held)) deleteObject(draft, free, context);
      else draft.put(kind === Volume ? withVolumeStatus(draft, free as StoredVolume, context) : free);
    }
  }
}
