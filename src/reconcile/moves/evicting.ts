// Which machines have to leave their pool, and when a move that has begun must not go on.
import { specOf } from "../../resources/kind.ts";
import { Machine, MachinePool } from "../../resources/registry.ts";
import { tolerates } from "../../scheduler/constraints.ts";
import { type Draft, defineIndex, type View } from "../../store/view.ts";
import type { StoredPool } from "../capacity.ts";
import { type Context, isDeleting } from "../controller.ts";
import { activePlacement, Hosts, type Placement, type StoredMachine } from "../tables.ts";
import { calledOff, failed, type MovingMachine, targetOf } from "./steps.ts";

export const EVICTING = "evicting";

export function isEvicting(pool: StoredPool | undefined): boolean {
  return pool?.status.drain !== undefined || pool?.spec.taints?.some(({ effect }) => effect === "NoExecute") === true;
}

export const evictingPools = defineIndex(MachinePool, (pool) => (isEvicting(pool) ? [EVICTING] : []));

/** Undefined if the machine may stay. A taint is its owner's word that machines may be restarted; a drain is not. */
export function expulsion(pool: StoredPool | undefined, machine: StoredMachine): { mayRestart: boolean } | undefined {
  if (!pool) return undefined;
  const { tolerations } = specOf(Machine, machine);
  const { taints } = specOf(MachinePool, pool);
  if (taints.some((taint) => taint.effect === "NoExecute" && !tolerates(tolerations, taint)))
    return { mayRestart: true };
  return pool.status.drain && { mayRestart: pool.status.drain.allowRestart };
}

function causeToCallOff(view: View, machine: MovingMachine): string | undefined {
  const { wanted, move } = machine.internal;
  const { pool } = targetOf(machine);
  if (isDeleting(machine)) return "it is being deleted";
  if (wanted?.order === "keep" && wanted.power !== specOf(Machine, machine).power) return "its power was switched";
  const leave = expulsion(view.get(MachinePool, move.from), machine);
  if (!leave) return "it no longer has to leave";
  if (move.way === "restart" && !leave.mayRestart) return "a restart is no longer allowed";
  const target = view.get(MachinePool, pool);
  if (!target || isDeleting(target) || expulsion(target, machine)) return `pool ${pool} no longer takes it`;
  return (machine.spec.pool ?? pool) === pool ? undefined : `it now asks for pool ${machine.spec.pool}`;
}

/** The machine with its move ended, if that must not go on. */
export function reconsidered(draft: Draft, machine: MovingMachine, context: Context): StoredMachine {
  const cause = causeToCallOff(draft, machine);
  if (cause) return calledOff(draft, machine, cause, context);
  for (const { host } of [activePlacement(machine) as Placement, targetOf(machine)]) {
    if (draft.get(Hosts, host)?.silence) return failed(draft, machine, `host ${host} is silent`, context);
  }
  return machine;
}
