// The four writes of a move: begin, then either call off, or hand over and finish.
// The right to run passes only in the handover. Until then the old host has it, so calling off is always safe.
import { withStatus } from "../../resources/conditions.ts";
import type { MoveWay } from "../../resources/drain.ts";
import { keyOf } from "../../resources/object.ts";
import type { VmConfig } from "../../resources/vm.ts";
import { doubledMs } from "../../runtime/backoff.ts";
import type { Site } from "../../scheduler/constraints.ts";
import { normal, recordEvent, warning } from "../../store/events.ts";
import { type Draft, defineIndex } from "../../store/view.ts";
import type { Context } from "../controller.ts";
import { otherCopies, withPlacements } from "../machine/placement.ts";
import {
  activePlacement,
  Machines,
  type Move,
  type Placement,
  type StoredMachine,
  Volumes,
  withInternal,
} from "../tables.ts";
import { withDisk } from "../volume.ts";
import { leave, releaseKept } from "./leftovers.ts";

const FIRST_REST_MS = 5000;
const LONGEST_REST_MS = 30 * 60_000;

export const MANNERS: Record<MoveWay, string> = {
  local: "on the same host",
  live: "live",
  restart: "with a restart",
  stopped: "while stopped",
};

export type MovingMachine = StoredMachine & { internal: { move: Move } };

/** Whether a move has begun, and the right to run has yet to pass on. */
export function isCopying(machine: StoredMachine | undefined): machine is MovingMachine {
  const { move, mayRun } = machine?.internal ?? {};
  return move !== undefined && move.to !== mayRun;
}

export function targetOf({ internal }: MovingMachine): Placement {
  return internal.placements?.find(({ number }) => number === internal.move.to) as Placement;
}

/** By the host at each end. */
export const copiesByHost = defineIndex(
  Machines,
  (machine) => (isCopying(machine) ? [(activePlacement(machine) as Placement).host, targetOf(machine).host] : []),
  ({ internal }) => internal?.move && internal,
);

export function disksOf({ internal }: StoredMachine): Array<{ id: string; namespace: string; name: string }> {
  return internal?.wanted?.order === "keep" ? internal.wanted.config.disks : [];
}

function diskIdsOf(machine: StoredMachine): string[] {
  return disksOf(machine).map(({ id }) => id);
}

/** Each write is a new order, so that no report on an earlier one can be taken for an answer to it. */
export function reordered(machine: StoredMachine, fields: Partial<StoredMachine["internal"]>): StoredMachine {
  const wanted = machine.internal?.wanted;
  return withInternal(machine, { ...fields, wanted: wanted && { ...wanted, revision: wanted.revision + 1 } });
}

export function onPool(config: VmConfig, pool: string): VmConfig {
  return { ...config, disks: config.disks.map((disk) => ({ ...disk, pool })) };
}

/** The disks change sites in the same write as the right to run. */
function runningAt(draft: Draft, machine: StoredMachine, { host, driver, pool, number }: Placement): StoredMachine {
  for (const named of disksOf(machine)) {
    const volume = draft.get(Volumes, keyOf(named));
    const disk = volume?.internal?.disk;
    if (volume && disk) draft.put(withDisk(volume, { ...disk, host, driver, pool }));
  }
  let { wanted } = machine.internal ?? {};
  if (wanted?.order === "keep") wanted = { ...wanted, config: onPool(wanted.config, pool) };
  return withStatus(reordered(withInternal(machine, { wanted }), { mayRun: number }), { pool });
}

export function begun(
  draft: Draft,
  machine: StoredMachine,
  site: Required<Site>,
  way: MoveWay,
  { clock }: Context,
): StoredMachine {
  const source = activePlacement(machine) as Placement;
  const number = (machine.internal?.lastPlacement ?? source.number) + 1;
  const target = { ...source, ...site, number };
  const move = { from: source.pool, to: number, way };
  const fields = {
    placements: [...(machine.internal?.placements ?? []), target],
    lastPlacement: number,
    move,
    eviction: undefined,
  };
  const news = `moving from pool ${source.pool} to pool ${site.pool}, ${MANNERS[way]}`;
  recordEvent(draft, clock, machine, normal("Evicting", news));
  return way === "local" ? runningAt(draft, withInternal(machine, fields), target) : reordered(machine, fields);
}

export function calledOff(draft: Draft, machine: MovingMachine, cause: string, { clock }: Context): StoredMachine {
  const target = targetOf(machine);
  leave(draft, machine, target, { disks: diskIdsOf(machine), unfinished: true });
  recordEvent(draft, clock, machine, normal("MoveCalledOff", `it stays on pool ${machine.status.pool}: ${cause}`));
  return reordered(machine, { move: undefined });
}

/** Called off, with a rest before the next attempt that doubles each time. */
export function failed(draft: Draft, machine: MovingMachine, cause: string, { clock }: Context): StoredMachine {
  const target = targetOf(machine);
  leave(draft, machine, target, { disks: diskIdsOf(machine), unfinished: true });
  const message = `the move to pool ${target.pool} failed: ${cause}`;
  recordEvent(draft, clock, machine, warning("MoveFailed", message));
  const count = (machine.internal.setback?.count ?? 0) + 1;
  const until = clock.now() + doubledMs(FIRST_REST_MS, count - 1, LONGEST_REST_MS);
  return reordered(machine, { move: undefined, setback: { count, until, message, host: target.host } });
}

/** Only on the old host's word that it has sent everything and will not run the vm again. */
export function handedOver(draft: Draft, machine: MovingMachine): StoredMachine {
  leave(draft, machine, activePlacement(machine) as Placement, { disks: diskIdsOf(machine), kept: true });
  return runningAt(draft, machine, targetOf(machine));
}

/** Once the new host has claimed the vm, the old copy may go. */
export function finished(draft: Draft, machine: StoredMachine, { from, way }: Move, { clock }: Context): StoredMachine {
  if (way !== "local") releaseKept(draft, machine);
  const news = `moved from pool ${from} to pool ${machine.status.pool}, ${MANNERS[way]}`;
  recordEvent(draft, clock, machine, normal("Moved", news));
  const held =
    way === "local"
      ? withPlacements(machine, [activePlacement(machine) as Placement, ...otherCopies(machine)])
      : machine;
  return withInternal(held, { move: undefined, setback: undefined });
}
