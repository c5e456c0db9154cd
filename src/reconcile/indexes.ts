// The indexes that more than one controller follows.

import type { Kind } from "../resources/kind.ts";
import { idOf, keyOf, type Owner, type Resource } from "../resources/object.ts";
import { referenceFieldsOf, referencesOf } from "../resources/references.ts";
import { KINDS, NetworkInterface, Volume } from "../resources/registry.ts";
import { perKind } from "../resources/schema.ts";
import { rememberRecent } from "../runtime/memo.ts";
import { defineIndex, type Index, type View } from "../store/view.ts";
import { Machines, type StoredMachine, Strays, Volumes } from "./tables.ts";

const idsNamedBy = rememberRecent((kind: string, namespace: string | undefined, spec: object): string[] =>
  referencesOf({ kind, metadata: { namespace }, spec }).map(idOf),
);

/** By the id of each object that they name. */
export const referrersIn = perKind((kind) =>
  defineIndex(
    kind,
    ({ metadata, spec }) => idsNamedBy(kind.kind, metadata.namespace, spec),
    (object) => object.spec,
  ),
);

const kindsReferringTo = perKind((target) =>
  KINDS.filter((kind) => referenceFieldsOf(kind).some(({ schema }) => schema["x-refers"] === target.kind)),
);

export function* referrersOf(view: View, kind: Kind, ids: string[]): Iterable<Resource> {
  for (const other of kindsReferringTo(kind)) {
    for (const id of ids) for (const key of view.keys(referrersIn(other), id)) yield view.get(other, key) as Resource;
  }
}

export function ownerTerm(owner: Owner): string {
  if (owner.type === "parent") return owner.uid;
  return "name" in owner ? `${owner.type}/${owner.name}` : owner.type;
}

/** By `ownerTerm`, which for a child is its parent's uid. */
export const ownedIn: (kind: Kind) => Index<Resource> = perKind((kind) =>
  defineIndex(
    kind,
    ({ metadata }) => (metadata.owner ? [ownerTerm(metadata.owner)] : []),
    ({ metadata }) => metadata.owner,
  ),
);

export const ATTACHMENT_KINDS = [Volume, NetworkInterface] as const;

/** Volumes or interfaces, by the key of the machine that holds them. */
export const heldIn: (kind: Kind) => Index<Resource> = perKind((kind) =>
  defineIndex(
    kind,
    ({ metadata, status }) =>
      status.machine ? [keyOf({ namespace: metadata.namespace, name: status.machine as string })] : [],
    ({ status }) => status.machine,
  ),
);

const placementsOf = (machine: StoredMachine): unknown => machine.internal?.placements;

function byPlacement(part: "pool" | "host" | "vmId"): Index<StoredMachine> {
  return defineIndex(
    Machines,
    ({ internal }) => internal?.placements?.map((placement) => placement[part]) ?? [],
    placementsOf,
  );
}

export const machinesByPool = byPlacement("pool");
export const machinesByHost = byPlacement("host");
export const machinesByVm = byPlacement("vmId");

export const volumesByDisk = defineIndex(
  Volumes,
  ({ internal }) => (internal?.disk ? [internal.disk.id] : []),
  ({ internal }) => internal?.disk?.id,
);

export const straysById = defineIndex(Strays, ({ id }) => [id]);
export const straysByHeir = defineIndex(Strays, ({ heir }) => [heir]);
