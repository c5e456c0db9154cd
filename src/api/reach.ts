// What a token with namespaces may see and touch. Any other token reaches everything.
import type { FastifyRequest } from "fastify";
import type { StoredPool } from "../reconcile/capacity.ts";
import { isDeleting } from "../reconcile/controller.ts";
import { ApiError } from "../resources/api.ts";
import type { Event } from "../resources/event.ts";
import type { ResourceOf } from "../resources/kind.ts";
import { describeRef, type Named, type ObjectRef, type Resource } from "../resources/object.ts";
import type { Plan } from "../resources/plan.ts";
import { Events, type Row } from "../resources/records.ts";
import { findKind, Image, MachineClass, MachinePool, Source, VolumeClass } from "../resources/registry.ts";
import type { Caller } from "../resources/token.ts";

type Asking = Pick<FastifyRequest, "caller">;

/** What has no namespace is shared by all of them, so it is beyond any list of namespaces. */
export function reaches(caller: Caller | undefined, namespace: string | undefined): boolean {
  return !caller?.namespaces || (namespace !== undefined && caller.namespaces.includes(namespace));
}

export function describeReach(caller: Caller | undefined): string {
  return `this token is good only in the namespaces ${caller?.namespaces?.join(", ")}`;
}

export function checkReach({ caller }: Asking, ref: ObjectRef): void {
  if (!reaches(caller, ref.namespace)) throw new ApiError("Forbidden", `${describeRef(ref)}: ${describeReach(caller)}`);
}

function isConfinedTo(caller: Caller, { spec: { namespaces, kinds = [] } }: ResourceOf<typeof Source>): boolean {
  const writesShared = kinds.some((kind) => findKind(kind)?.namespaced === false);
  return !writesShared && namespaces?.every((namespace) => reaches(caller, namespace)) === true;
}

/** The status of something that is being deleted or drained names its users, who may be of any namespace. */
function isOnOffer(caller: Caller, object: Resource): boolean {
  if (isDeleting(object)) return false;
  if (object.kind !== MachinePool.kind)
    return [MachineClass, VolumeClass, Image].some(({ kind }) => kind === object.kind);
  const { spec, status } = object as StoredPool;
  return !status.drain && (spec.namespaces?.some((namespace) => reaches(caller, namespace)) ?? true);
}

/** Besides its namespaces, a token sees the classes, images and pools that they can use, and Sources confined to them. */
export function maySee(caller: Caller | undefined, row: Row): boolean {
  if (!caller?.namespaces) return true;
  // An event about an object without a namespace is filed under the default one.
  if (row.kind === Events.kind) return reaches(caller, (row as Event).involvedObject.namespace);
  if (row.metadata.namespace !== undefined) return reaches(caller, row.metadata.namespace);
  if (row.kind === Source.kind) return isConfinedTo(caller, row as ResourceOf<typeof Source>);
  return isOnOffer(caller, row as Resource);
}

/** The filter, narrowed to what the caller may see. */
export function withinSight({ caller }: Asking, filter: (row: Row) => boolean): (row: Row) => boolean {
  return caller?.namespaces ? (row): boolean => maySee(caller, row) && filter(row) : filter;
}

export function onlyWithinReach<T extends Named>({ caller }: Asking, items: T[]): T[] {
  return caller?.namespaces ? items.filter(({ namespace }) => reaches(caller, namespace)) : items;
}

/** Room that a write frees may go to a machine of any namespace. */
export function planWithinReach<T extends Plan>(asking: Asking, plan: T): T {
  return { ...plan, changes: onlyWithinReach(asking, plan.changes), effects: onlyWithinReach(asking, plan.effects) };
}
