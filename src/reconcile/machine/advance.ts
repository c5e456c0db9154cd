// Takes a machine one step towards its spec. The machine controller, the scheduler and the link all end here.

import { no, withReady, withStatus } from "../../resources/conditions.ts";
import { specOf } from "../../resources/kind.ts";
import { conditionOf } from "../../resources/object.ts";
import { Machine, MachinePool } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import { rememberRecent, snug } from "../../runtime/memo.ts";
import type { Amounts, Draft } from "../../store/view.ts";
import { needsOf, vmSizeOf } from "../capacity.ts";
import { cloudSizeOf } from "../cloud/machines.ts";
import { refusalsOf, waitForRefuser } from "../cloud/refusals.ts";
import { isCloud } from "../cloud/tables.ts";
import { type Context, isDeleting } from "../controller.ts";
import { recoveryVerdict } from "../hosts/recovery.ts";
import { reconsidered } from "../moves/evicting.ts";
import { withoutFenced } from "../moves/fencing.ts";
import { isCopying } from "../moves/steps.ts";
import type { Request } from "../scheduling/demand.ts";
import { mayResize } from "../sets/budget.ts";
import { activePlacement, type Placement, type StoredMachine, type Wanted, withInternal } from "../tables.ts";
import { waitForTrash } from "../trash/entries.ts";
import { isDisplaced, MAKING_WAY, takeFromTrash } from "../trash/take.ts";
import { type Attachments, attach } from "./attachments.ts";
import { releaseOthers } from "./claims.ts";
import { giveBackDisks } from "./give-back.ts";
import { bootDigestOf, bootOf, classOf, rootImageOf } from "./inputs.ts";
import { isNewlyPlaced, resized, takeOver, withPlacement } from "./placement.ts";
import { isSettled, withEvictionStatus, withPlacedStatus } from "./status.ts";

/** Stores the machine, and whatever of its attachments has to change. */
export function advanceMachine(draft: Draft, given: StoredMachine, context: Context): void {
  let machine = isCopying(given) ? reconsidered(draft, given, context) : given;
  // What is being copied must not change, so a new spec waits for the end of the move.
  if (isCopying(machine)) return void draft.put(withPlacedStatus(draft, machine, [], context.clock));
  machine = withoutFenced(draft, machine, context);
  if (isDeleting(machine)) return void draft.put(tornDown(draft, machine, context));
  if (isDisplaced(draft, machine))
    return void draft.put(withReady(tornDown(draft, machine, context), MAKING_WAY, context.clock));
  const waits: string[] = [];
  const forTrash = waitForTrash(draft, machine);
  if (forTrash) waits.push(forTrash);
  const machineClass = classOf(draft, machine, waits);
  const needs = machineClass && needsOf(machineClass, specOf(Machine, machine).bootDiskSize);
  const boot = bootOf(draft, machine, waits);
  if (!activePlacement(machine)) {
    const forRefuser = waitForRefuser(machine);
    if (forRefuser) waits.push(forRefuser);
    const attachments = attach(draft, machine, waits, context);
    if (needs && waits.length === 0) machine = takeFromTrash(draft, machine, needs, waits, context);
    // Taking over before every attachment is there would unplug the missing ones from a running guest.
    if (needs && waits.length === 0 && !activePlacement(machine))
      machine = takeOver(draft, machine, needs, waits, context);
    if (!activePlacement(machine)) return void draft.put(pending(draft, machine, needs, attachments, waits, context));
  }
  draft.put(placed(draft, machine, needs, boot && bootDigestOf(boot), waits, context));
}

const SCHEDULING = no("Scheduling", "waiting to be placed");

/** Machines of one spec share it, so that their line is worked out once. */
const requestFor = rememberRecent(
  (
    _spec: object,
    needs: Amounts,
    volumes: Request["volumes"],
    volumeBytes?: number,
    bridges?: string[],
    folders?: string[],
    rootImage?: string,
    refusals?: Request["refusals"],
  ): Request => ({ needs, volumes, volumeBytes, bridges, folders, rootImage, refusals }),
);

function pending(
  draft: Draft,
  machine: StoredMachine,
  needs: Amounts | undefined,
  attachments: Attachments,
  waits: string[],
  context: Context,
): StoredMachine {
  releaseOthers(draft, machine, attachments.held, context);
  const { pool } = machine.spec;
  if (pool !== undefined && !draft.get(MachinePool, pool)) waits.push(`MachinePool ${pool} does not exist`);
  const held = recoveryVerdict(draft);
  if (held) waits.splice(0, waits.length, held.message);
  const waiting = withEvictionStatus(withStatus(machine, { state: "Pending" }), context.clock);
  if (!needs || waits.length > 0) {
    return withReady(withInternal(waiting, { request: undefined }), no("Waiting", waits.join("; ")), context.clock);
  }
  const request = requestFor(
    machine.spec,
    needs,
    snug(attachments.sites),
    attachments.unmadeBytes || undefined,
    attachments.bridges,
    attachments.folders,
    rootImageOf(draft, machine),
    refusalsOf(draft, machine),
  );
  const old = machine.internal?.request;
  const sameSpec = conditionOf(machine, "Ready")?.observedGeneration === machine.metadata.generation;
  if (old && sameSpec && sameJson({ ...old, refused: undefined, reserved: undefined }, request)) return machine;
  return withReady(withInternal(waiting, { request }), SCHEDULING, context.clock);
}

function placed(
  draft: Draft,
  given: StoredMachine,
  needs: Amounts | undefined,
  bootDigest: string | undefined,
  waits: string[],
  context: Context,
): StoredMachine {
  const spec = specOf(Machine, given);
  const attachments = attach(draft, given, waits, context);
  const before = activePlacement(given) as Placement;
  const granted =
    needs && !isNewlyPlaced(draft, given) && mayResize(draft, given, needs) ? resized(draft, before, needs) : before;
  const outgrown = typeof granted === "string";
  if (outgrown)
    waits.push(
      `pool ${before.pool} is out of ${granted}${granted === "disk" ? "" : ` for class ${spec.class}`}, so the machine keeps its size`,
    );
  const placement = outgrown ? before : granted;
  const { disks, disposableDisks, nics, egress } = attachments;
  let machine = wanting(placement === before ? given : withPlacement(given, placement), {
    order: "keep",
    revision: 0,
    power: spec.power,
    shutdownTimeoutMs: spec.shutdownTimeout,
    config: {
      size: isCloud(placement) ? cloudSizeOf(draft, given, placement) : vmSizeOf(placement.size),
      egress,
      bootDiskBytes: placement.size.disk,
      disks: snug(disks),
      nics: snug(nics),
    },
    bootDigest,
    readiness: spec.readiness,
    disposable: spec.disposable ? [placement.vmId].concat(disposableDisks) : snug([]),
  });
  if (outgrown || machine.internal?.outgrown) machine = withInternal(machine, { outgrown: outgrown || undefined });
  if (isSettled(machine)) {
    releaseOthers(draft, machine, attachments.held, context);
    if (placement.holds) machine = withPlacement(machine, { ...placement, holds: undefined });
  }
  return withPlacedStatus(draft, machine, waits, context.clock);
}

/** The vm goes first, then what was attached to it. The deletion controller removes the machine after both. */
function tornDown(draft: Draft, given: StoredMachine, context: Context): StoredMachine {
  const staying = given.internal?.eviction ? withInternal(given, { eviction: undefined }) : given;
  const machine = withEvictionStatus(withStatus(staying, { state: "Terminating" }), context.clock);
  if (!activePlacement(machine)) {
    if (isDeleting(machine)) giveBackDisks(draft, machine);
    releaseOthers(draft, machine, [], context);
    return withInternal(machine, { request: undefined });
  }
  const { shutdownTimeout, disposable } = specOf(Machine, machine);
  const trash = (!disposable || !isDeleting(machine)) && !isCloud(machine.status);
  return wanting(machine, { order: "destroy", revision: 0, shutdownTimeoutMs: shutdownTimeout, trash });
}

/** Asks the host for this, unless it has been asked for just that. It sets the revision in `wanted`, and keeps it. */
function wanting(machine: StoredMachine, wanted: Wanted): StoredMachine {
  const old = machine.internal?.wanted;
  wanted.revision = old?.revision ?? 0;
  if (sameJson(old, wanted)) return machine;
  wanted.revision++;
  return withInternal(machine, { wanted });
}
