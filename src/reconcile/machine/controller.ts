// Wakes a machine when it changes, or when anything does that it uses or waits for.

import type { Kind } from "../../resources/kind.ts";
import { conditionOf, keyOf, parseId, type Resource } from "../../resources/object.ts";
import {
  Image,
  KeyPair,
  Machine,
  MachineClass,
  MachinePool,
  Network,
  NetworkInterface,
  Secret,
  Volume,
  VolumeClass,
} from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import { type Change, defineIndex, type View } from "../../store/view.ts";
import { hostOf } from "../capacity.ts";
import { refusalWatch } from "../cloud/refusals.ts";
import { type Controller, isRedeclared, ownKeyIfRedeclared, watch } from "../controller.ts";
import { diskRoomWatches } from "../disk-room.ts";
import { watchHold } from "../hosts/recovery.ts";
import { idsIn } from "../image-names.ts";
import { ATTACHMENT_KINDS, machinesByHost, referrersIn } from "../indexes.ts";
import { copiesByHost } from "../moves/steps.ts";
import { publicAddressWatches } from "../networks/public-addresses.ts";
import { activePlacement, Hosts, Machines, type StoredMachine, Strays } from "../tables.ts";
import { advanceMachine } from "./advance.ts";
import { interfaceSlots, volumeSlots } from "./attachments.ts";
import type { Attachment } from "./claims.ts";
import { freesRoom } from "./placement.ts";

/** The machines that have or would make this attachment. Its name begins with theirs, so no index is needed. */
function parentsOf({ kind, key }: Change, view: View): string[] {
  const slotsOf = kind === Volume.kind ? volumeSlots : interfaceSlots;
  const parents: string[] = [];
  for (let end = key.lastIndexOf("-"); end > 0; end = key.lastIndexOf("-", end - 1)) {
    const machine = view.get(Machines, key.slice(0, end));
    if (machine && slotsOf(machine).some(({ ephemeral, device }) => ephemeral && device === key.slice(end + 1)))
      parents.push(key.slice(0, end));
  }
  return parents;
}

/** By host, since the pools of one host share its room. */
const outgrown = defineIndex(
  Machines,
  (machine) => (machine.internal?.outgrown ? [activePlacement(machine)?.host ?? ""] : []),
  ({ internal }) => internal?.outgrown,
);

const straysByPool = defineIndex(Strays, ({ pool, vm }) => (vm ? [pool] : []));

/** The machines that may be waiting to take over a vm on the pool. */
function heirsOn(view: View, pool: string): string[] {
  return view.size(Strays) > 0 ? view.find(straysByPool, pool).map(({ heir }) => keyOf(parseId(heir))) : [];
}

function namers({ kind, key }: Change, view: View): Iterable<string> {
  return view.keys(referrersIn(Machine), `${kind}/${key}`);
}

function* holdersOf(attachments: Resource[]): Iterable<string> {
  for (const { metadata, status } of attachments as Attachment[])
    if (status.machine) yield keyOf({ namespace: metadata.namespace, name: status.machine });
}

/** The machines that name an Image or a VolumeClass, or hold a volume that does. */
function* usersOf(change: Change<Resource>, view: View): Iterable<string> {
  if (!isRedeclared(change)) return;
  for (const id of idsIn(change)) {
    yield* view.keys(referrersIn(Machine), id);
    yield* holdersOf(view.find(referrersIn(Volume), id));
  }
}

/** Leaves out the writes that a machine makes to its own attachments, which it need not hear of. */
function mattersToMachines(change: Change<Attachment>): boolean {
  const { before, after } = change;
  if (!before) return after?.status.machine === undefined;
  if (!after || isRedeclared(change) || (before.status.machine && !after.status.machine)) return true;
  if (change.kind === Volume.kind) return !after.status.machine && before.status !== after.status;
  return conditionOf(before, "Ready") !== conditionOf(after, "Ready");
}

/** A set makes its members with their request to the scheduler. At a start, every row comes as revision 0. */
function isMadeWaiting({ revision, before, after }: Change<StoredMachine>): boolean {
  return revision > 0 && !before && after?.internal?.request !== undefined;
}

export const machineController: Controller = {
  name: "machine",
  watches: [
    watchHold(Machines),
    refusalWatch,
    ...publicAddressWatches,
    watch(Machines, (change) => (isMadeWaiting(change) ? undefined : ownKeyIfRedeclared(change))),
    ...diskRoomWatches(outgrown),
    watch(Machines, (change, view) =>
      freesRoom(change)
        ? change.before?.internal?.placements?.flatMap(({ host, pool }) => [
            ...view.keys(outgrown, host),
            ...heirsOn(view, pool),
          ])
        : undefined,
    ),
    ...[Image, VolumeClass].map((kind) => watch(kind as Kind, usersOf)),
    ...[MachineClass, KeyPair, Secret, Network, MachinePool].map(({ kind }) =>
      watch({ kind }, (change, view) =>
        isRedeclared(change as Change<Attachment>) ? namers(change, view) : undefined,
      ),
    ),
    watch(MachinePool, function* (change, view) {
      if (!change.after || !isRedeclared(change)) return;
      yield* view.keys(outgrown, hostOf(change.after));
      yield* heirsOn(view, change.key);
    }),
    // A machine names only the networks of its ephemeral interfaces.
    watch(Network, function* (change, view) {
      const isolationChanged = !sameJson(change.before?.status.isolatedHosts, change.after?.status.isolatedHosts);
      if (!change.before || !(isRedeclared(change) || isolationChanged)) return;
      yield* holdersOf(view.find(referrersIn(NetworkInterface), `${change.kind}/${change.key}`));
    }),
    ...ATTACHMENT_KINDS.map(({ kind }) =>
      watch({ kind }, (change, view) =>
        mattersToMachines(change as Change<Attachment>)
          ? [...namers(change, view), ...parentsOf(change, view)]
          : undefined,
      ),
    ),
    watch(Hosts, ({ key, before, after }, view) =>
      view.keys(
        before?.silence === after?.silence && before?.fenced === after?.fenced ? outgrown : machinesByHost,
        key,
      ),
    ),
    // A move is called off when either of its pools changes its mind.
    watch(MachinePool, function* (change, view) {
      if (!isRedeclared(change) && change.before?.status.drain === change.after?.status.drain) return;
      const pool = change.before ?? change.after;
      if (pool) yield* view.keys(copiesByHost, hostOf(pool));
    }),
    watch(Strays, ({ before, after }, view) => {
      const stray = before ?? after;
      // One that is taken over keeps its room, so only one that has stopped makes any.
      const others = before?.vm?.size && after && !after.vm?.size ? heirsOn(view, after.pool) : [];
      return stray?.vm && [keyOf(parseId(stray.heir)), ...others];
    }),
  ],
  reconcile(draft, key, context) {
    const machine = draft.get(Machines, key);
    if (machine) advanceMachine(draft, machine, context);
  },
};
