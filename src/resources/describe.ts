// Objects in words, for the command line and the dashboard alike.
import type { HistoryEntry } from "./history.ts";
import type { Kind, ResourceOf } from "./kind.ts";
import { ephemeralName } from "./kinds/machine.ts";
import { conditionOf, describeOwner, isReady, type ObjectRef, type Resource } from "./object.ts";
import { type Machine, NetworkInterface, Volume } from "./registry.ts";

type Texts = Record<string, string | undefined>;

export function stateOf(object: Resource): string | undefined {
  return (object.status as { state?: string }).state;
}

/** Where an object stands, such as `Pending: 0 of 3 pools fit: 2 tainted, 1 out of memory`. */
export function standingOf(object: Resource | undefined): string {
  if (!object) return "does not exist yet";
  const ready = conditionOf(object, "Ready");
  const state = stateOf(object) ?? (isReady(object) ? "ready" : "not ready");
  return ready?.message && !isReady(object) ? `${state}: ${ready.message}` : state;
}

function pairs(map: Record<string, string> = {}): string {
  return Object.entries(map)
    .map((pair) => pair.join("="))
    .join(", ");
}

export function factsOf({ kind, metadata, status }: Resource, when: (time: string) => string): Texts {
  const file = (metadata.owner as { file?: string } | undefined)?.file;
  return {
    Name: metadata.name,
    Namespace: metadata.namespace,
    Kind: (status as { driver?: string }).driver === "simulated" ? `${kind} (simulated: it runs nothing)` : kind,
    Owner: metadata.owner ? describeOwner(metadata.owner) + (file ? `, in ${file}` : "") : "none",
    Labels: pairs(metadata.labels),
    Annotations: pairs(metadata.annotations),
    UID: metadata.uid,
    Created: when(metadata.creationTimestamp),
    Deleted: metadata.deletionTimestamp && when(metadata.deletionTimestamp),
    Hidden: metadata.redacted && `${metadata.redacted.join(", ")} (sensitive)`,
  };
}

export interface Attachment {
  kind: Kind;
  /** Within the machine. */
  name: string;
  ref: ObjectRef;
  isStandalone: boolean;
}

export function attachmentsOf({ metadata, spec }: ResourceOf<typeof Machine>): Attachment[] {
  const attachment = (kind: Kind, name: string, standalone: string | undefined): Attachment => ({
    kind,
    name,
    ref: { kind: kind.kind, namespace: metadata.namespace, name: standalone ?? ephemeralName(metadata.name, name) },
    isStandalone: standalone !== undefined,
  });
  return [
    ...(spec.volumes ?? []).map(({ name, volume }) => attachment(Volume, name, volume)),
    ...(spec.networkInterfaces ?? []).map((each) => attachment(NetworkInterface, each.name, each.networkInterface)),
  ];
}

export function attachmentCells(
  { kind, isStandalone }: Attachment,
  object: Resource | undefined,
): ReturnType<Kind["columns"]> {
  const { Size, Network, IP } = object ? kind.columns(object as never) : ({} as Texts);
  return { Lifetime: isStandalone ? "standalone" : "ephemeral", Size, Network, IP, Status: standingOf(object) };
}

export function commitCells(entry: HistoryEntry, isInForce: boolean): Texts {
  const { counts, approvedBy, rolledBackBy } = entry;
  const changes = Object.entries(counts ?? {}).flatMap(([what, count]) => (count > 0 ? `${count} ${what}` : []));
  const notes = [rolledBackBy && `rollback by ${rolledBackBy}`, approvedBy && `approved by ${approvedBy}`];
  return {
    Outcome: isInForce ? "In force" : entry.outcome,
    Changes: counts && (changes.join(", ") || "none"),
    Author: entry.author?.replace(/ <.*/, ""),
    Subject: entry.subject,
    Message: entry.cause ?? notes.filter(Boolean).join(", "),
  };
}
