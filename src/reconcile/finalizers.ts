// What a deleted object has to wait for. It is worked out afresh each time, so a finalizer cannot be left behind.

import { describeRef, keyOf, type Resource, refOf } from "../resources/object.ts";
import { Cluster, kindOf, Machine, MachinePool, MachineSet, Network, Source, Volume } from "../resources/registry.ts";
import type { View } from "../store/view.ts";
import { type StoredCluster, volumesByCloudPool } from "./cloud/tables.ts";
import { teardownWait } from "./cloud/verdicts.ts";
import { idsOf } from "./image-names.ts";
import { ATTACHMENT_KINDS, heldIn, machinesByPool, ownedIn, referrersOf } from "./indexes.ts";
import { publicHoldersOf } from "./networks/public-holders.ts";
import { activePlacement, Machines, type StoredMachine, type StoredVolume } from "./tables.ts";

export interface Finalizer {
  name: string;
  waitsFor: string;
}

const IN_USE = "drover/in-use";
const USERS_NAMED = 3;

/** An object that is being deleted keeps the users it had, and takes no new ones. */
export function mayUse(user: Resource<unknown>, target: Resource<unknown>): boolean {
  const { deletionTimestamp } = target.metadata;
  if (deletionTimestamp === undefined || user.metadata.creationTimestamp <= deletionTimestamp) return true;
  return user.kind === Machine.kind && activePlacement(user as StoredMachine) !== undefined;
}

function* usersOf(view: View, object: Resource): Iterable<string> {
  const { kind, metadata, status } = object;
  if (ATTACHMENT_KINDS.some((attachment) => attachment.kind === kind)) {
    const { machine } = status as { machine?: string };
    if (machine) yield describeRef({ kind: Machine.kind, namespace: metadata.namespace, name: machine });
  } else if (kind === MachinePool.kind) {
    for (const key of view.keys(machinesByPool, metadata.name))
      yield describeRef(refOf(view.get(Machines, key) as Resource));
    if (object.spec.cluster)
      for (const volume of view.find(volumesByCloudPool, metadata.name)) yield describeRef(refOf(volume));
  } else {
    if (kind === Network.kind)
      for (const user of publicHoldersOf(view, keyOf(metadata))) yield describeRef(refOf(user));
    for (const user of referrersOf(view, kindOf(object), idsOf(object)))
      if (mayUse(user, object)) yield describeRef(refOf(user));
  }
}

/** Names some of what uses the object, or is undefined if nothing does. */
export function describeUsers(view: View, object: Resource): string | undefined {
  const users: string[] = [];
  for (const user of usersOf(view, object)) {
    if (users.length === USERS_NAMED) return `${users.join(", ")} and others`;
    users.push(user);
  }
  return users.length > 0 ? users.join(", ") : undefined;
}

function onHost(what: string, problem: string | undefined): string {
  return `waiting for its ${what} to be removed${problem ? `: ${problem}` : ""}`;
}

function* machineFinalizers(view: View, machine: StoredMachine): Iterable<Finalizer> {
  const { metadata, internal } = machine;
  if (internal?.placements?.length)
    yield { name: "drover/vm", waitsFor: onHost("vm", internal.observed?.problem?.message) };
  const hasAttachments = ATTACHMENT_KINDS.some(
    (kind) => view.count(ownedIn(kind), metadata.uid) + view.count(heldIn(kind), keyOf(metadata)) > 0,
  );
  if (hasAttachments) yield { name: "drover/attachments", waitsFor: "waiting for its volumes and interfaces to go" };
}

/** Most pressing first. */
export function finalizersOf(view: View, object: Resource): Finalizer[] {
  if (object.kind === Machine.kind) return [...machineFinalizers(view, object as StoredMachine)];
  if (object.kind === Source.kind) return [{ name: "drover/release", waitsFor: "releasing its objects" }];
  if (object.kind === MachineSet.kind) {
    const members = view.count(ownedIn(Machine), object.metadata.uid);
    return members > 0 ? [{ name: "drover/members", waitsFor: `waiting for its members to go (${members})` }] : [];
  }
  const users = describeUsers(view, object);
  const finalizers = users ? [{ name: IN_USE, waitsFor: `in use by ${users}` }] : [];
  const { internal } = object as StoredVolume;
  if (object.kind === Volume.kind && internal?.disk)
    finalizers.push({ name: "drover/disk", waitsFor: onHost("disk", internal.problem) });
  const forCloud = object.kind === Cluster.kind && teardownWait(object as StoredCluster);
  if (forCloud) finalizers.push({ name: "drover/cloud", waitsFor: forCloud });
  return finalizers;
}

/** A deletion that is still held up by users has done nothing yet, so declaring the object again calls it off. */
export function canRevive(view: View, object: Resource): boolean {
  return finalizersOf(view, object)[0]?.name === IN_USE;
}
