// Where each machine that has to leave a pool would go, and how. It writes nothing, so a dry run is the same code.
import type { MoveWay, Obstacle } from "../../resources/drain.ts";
import type { Platform } from "../../resources/vm.ts";
import { objection, type Pool } from "../../scheduler/constraints.ts";
import type { View } from "../../store/view.ts";
import { driverOf, hostOf, type StoredPool } from "../capacity.ts";
import { isDeleting } from "../controller.ts";
import { machinesByPool } from "../indexes.ts";
import { poolsIn } from "../scheduling/pools.ts";
import { Relocation } from "../scheduling/relocation.ts";
import { activePlacement, Hosts, type StoredMachine } from "../tables.ts";
import { expulsion } from "./evicting.ts";

export type Destination = { machine: StoredMachine } & (
  | { pool: Pool; way: MoveWay; obstacle?: undefined }
  | { pool?: undefined; obstacle: Obstacle; message: string; restarts?: boolean }
);

/** All that the choice among pools depends on, besides the scheduler's own rules. */
interface Traits {
  running: boolean;
  machineType?: string;
  /** The host that its last move failed to reach. */
  shunned?: string;
}

const ADVICE = "to allow it, drain with --allow-restart";

export function platformOf(view: View, { host, driver }: Pick<Pool, "host" | "driver">): Platform | undefined {
  return view.get(Hosts, host)?.drivers[driver]?.capacity?.platform;
}

function traitsOf({ internal, status }: StoredMachine): Traits {
  const running = internal?.observed?.bootId !== undefined;
  return { running, machineType: status.hardware?.machineType, shunned: internal?.setback?.host };
}

/** Undefined if a vm cannot get from the one pool to the other at all. */
function wayBetween(view: View, from: Pick<Pool, "host" | "driver">, to: Pool, traits: Traits): MoveWay | undefined {
  if (from.driver !== to.driver) return undefined;
  if (from.host === to.host) return "local";
  const [here, there] = [platformOf(view, from), platformOf(view, to)];
  if (!here || !there || (traits.machineType && there.machineTypes?.includes(traits.machineType) === false))
    return undefined;
  if (!traits.running) return "stopped";
  return here.processor === there.processor ? "live" : "restart";
}

/** From the gentlest. The last takes in every pool, so that a refusal speaks of them all. */
const PREFERENCES: Array<(way: MoveWay, isShunned: boolean) => boolean> = [
  (way) => way === "local",
  (way, isShunned) => way === "live" && !isShunned,
  (way) => way === "live",
  (_, isShunned) => !isShunned,
  () => true,
];

function grouped(machines: StoredMachine[]): Array<{ traits: Traits; machines: StoredMachine[] }> {
  const groups = new Map<string, { traits: Traits; machines: StoredMachine[] }>();
  for (const machine of machines) {
    const traits = traitsOf(machine);
    const group = groups.get(JSON.stringify(traits)) ?? { traits, machines: [] };
    groups.set(JSON.stringify(traits), group);
    group.machines.push(machine);
  }
  // A machine that may not restart must not seem to take the room of a stopped one.
  return [...groups.values()].sort((one, other) => Number(one.traits.running) - Number(other.traits.running));
}

function* placed(view: View, source: StoredPool, leavers: StoredMachine[]): Iterable<Destination> {
  const from = { host: hostOf(source), driver: driverOf(source) };
  const pools = poolsIn(view)
    .filter(({ name }) => name !== source.metadata.name)
    // The machines count against their own host already.
    .map((pool): Pool => (pool.host === from.host ? { ...pool, budgets: [pool.budgets[0]] } : pool));
  const groups = grouped(leavers);
  const relocation = new Relocation(view, pools, leavers);
  for (const prefers of PREFERENCES) {
    for (const group of groups) {
      const wayTo = (pool: Pool): MoveWay | undefined => wayBetween(view, from, pool, group.traits);
      const candidates = pools.filter((pool) => {
        const way = wayTo(pool);
        return way && prefers(way, pool.host === group.traits.shunned);
      });
      const isLast = prefers === PREFERENCES.at(-1);
      if (candidates.length === 0 && !isLast) continue;
      for (const { demand, pool, reason } of relocation.place(group.machines.splice(0), candidates)) {
        const { machine, constraints } = demand;
        if (pool) yield { machine, pool, way: wayTo(pool) as MoveWay };
        else if (!isLast) group.machines.push(machine);
        else {
          const message = candidates.length > 0 ? reason : `no other ${from.driver} pool can run it`;
          const restarts = candidates.some((each) => wayTo(each) === "restart" && !objection(constraints, each));
          yield { machine, obstacle: "NoRoom", message, restarts };
        }
      }
    }
  }
}

/** The machines that run on the pool, or would, and are neither moving nor being deleted. */
export function residentsOf(view: View, pool: string): StoredMachine[] {
  return view
    .find(machinesByPool, pool)
    .filter((machine) => activePlacement(machine)?.pool === pool && !machine.internal?.move && !isDeleting(machine));
}

/** One for each of the residents that has to leave. Each takes its room from those that follow. */
export function* destinationsFrom(view: View, pool: StoredPool, residents: StoredMachine[]): Iterable<Destination> {
  const { name } = pool.metadata;
  const free: StoredMachine[] = [];
  for (const machine of residents) {
    if (!expulsion(pool, machine)) continue;
    if (machine.spec.pool === name) yield { machine, obstacle: "Pinned", message: `its spec.pool is ${name}` };
    else free.push(machine);
  }
  if (free.length === 0) return;
  for (const destination of placed(view, pool, free)) {
    const { machine } = destination;
    if (destination.pool && destination.way === "restart" && !expulsion(pool, machine)?.mayRestart) {
      const message = `no pool with room has the same processor, so it needs a restart; ${ADVICE}`;
      yield { machine, obstacle: "NeedsRestart", message };
    } else yield destination;
  }
}
