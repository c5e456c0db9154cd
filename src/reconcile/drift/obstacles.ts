// What keeps drover from going back to an owner's version. Healing never throws data away.
import { specOf } from "../../resources/kind.ts";
import { ephemeralName } from "../../resources/kinds/machine.ts";
import { specPath } from "../../resources/manifest.ts";
import { keyOf, type Manifest, type Resource } from "../../resources/object.ts";
import type { Intent } from "../../resources/records.ts";
import { kindOf, Machine, MachineSet } from "../../resources/registry.ts";
import { formatPath } from "../../resources/schema.ts";
import type { View } from "../../store/view.ts";
import type { StoredSet } from "../sets/members.ts";
import { Volumes } from "../tables.ts";

/** An ephemeral volume that was added by force, and whose disk has been made. */
function addedDisk(view: View, machine: Resource, manifest: Manifest): string | undefined {
  const { volumes, disposable } = specOf(Machine, manifest);
  if (disposable) return undefined;
  const { namespace } = machine.metadata;
  return specOf(Machine, machine)
    .volumes.filter(({ name, ephemeral }) => ephemeral && !volumes.some((kept) => kept.name === name && kept.ephemeral))
    .map(({ name }) => ephemeralName(machine.metadata.name, name))
    .find((name) => view.get(Volumes, keyOf({ namespace, name }))?.internal?.disk);
}

function hasSurplusToKeep(set: Resource, manifest: Manifest): boolean {
  const { replicas, template } = specOf(MachineSet, manifest);
  return (
    !template.spec.disposable &&
    Math.min(specOf(MachineSet, set).replicas, (set as StoredSet).status.replicas) > replicas
  );
}

export function obstacleTo(view: View, object: Resource, { manifest, replaces }: Intent): string | undefined {
  const kind = kindOf(object);
  if (replaces) return `undoing it would replace the ${kind.kind}, since ${replaces} cannot change`;
  const [refusal] = kind.checkChange?.(specOf(kind, object), specOf(kind, manifest)) ?? [];
  if (refusal) return `it cannot be undone: ${formatPath([...specPath(kind), ...refusal.path])} ${refusal.message}`;
  if (kind === MachineSet && hasSurplusToKeep(object, manifest))
    return "undoing it would remove members that are not disposable";
  const disk = kind === Machine && addedDisk(view, object, manifest);
  return disk ? `undoing it would remove the disk of Volume ${disk}` : undefined;
}
