// Where each machine that has to leave a pool would go, and how. It writes nothing, so a dry run is the same code.
import type { MoveWay, Obstacle } from "../../resources/drain.ts";
import type { Platform } from "../../resources/vm.ts";
import { rememberFor } from "../../runtime/memo.ts";
import { type Constraints, type Offer, objection, type Pool } from "../../scheduler/constraints.ts";
import type { View } from "../../store/view.ts";
import { driverOf, hostOf, hostTerm, poolsByHost, type StoredPool } from "../capacity.ts";
import { isDeleting } from "../controller.ts";
import { machinesByPool } from "../indexes.ts";
import { Relocation } from "../scheduling/relocation.ts";
import { activePlacement, Hosts, type StoredMachine } from "../tables.ts";
import { expulsion } from "./evicting.ts";

export type Destination = { machine: StoredMachine } & (
  | { pool: Pool; way: MoveWay; stillFits(): boolean; obstacle?: undefined }
  | { pool?: undefined; obstacle: Obstacle; message: string; restarts?: boolean }
);

/** All that the choice among pools depends on, besides the scheduler's own rules. */
interface Traits {
  running: boolean;
  machineType?: string;
  /** The host that its last move failed to reach. */
  shunned?: string;
}

const IN_A_CLOUD = "a server cannot leave its zone of the cloud; delete the machine, and its successor goes elsewhere";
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
  if (from.driver === to.driver && from.host === to.host) return "local";
  const platform = platformOf(view, from);
  return platform && wayOfCopy(view, { driver: from.driver, platform }, to, traits);
}

function wayOfCopy(
  view: View,
  from: { driver: string; platform: Platform },
  to: Pool,
  traits: Traits,
): MoveWay | undefined {
  const there = from.driver === to.driver ? platformOf(view, to) : undefined;
  if (!there || (traits.machineType && there.machineTypes?.includes(traits.machineType) === false)) return undefined;
  if (!traits.running) return "stopped";
  return from.platform.processor === there.processor ? "live" : "restart";
}

/** Among the pools of other hosts, from the gentlest. The last takes in all, so that a refusal speaks of them all. */
const PREFERENCES: Array<(way: MoveWay, isShunned: boolean) => boolean> = [
  (way, isShunned) => way === "live" && !isShunned,
  (way) => way === "live",
  (_, isShunned) => !isShunned,
  () => true,
];

/** The machine's own host first. The names of the others leave it out, so that like hosts share their rankings. */
function offersFor(view: View, from: Pick<Pool, "host" | "driver">, traits: Traits): Array<Offer | undefined> {
  const hasSiblings = view.count(poolsByHost, hostTerm(from)) > 1;
  const local = { name: hostTerm(from), includes: (pool: Pool) => wayBetween(view, from, pool, traits) === "local" };
  const platform = platformOf(view, from);
  if (!platform) return [local];
  const origin = { driver: from.driver, platform };
  const remote = PREFERENCES.map((prefers, rank) => ({
    name: JSON.stringify([rank, from.driver, platform.processor, traits]),
    includes(pool: Pool): boolean {
      const way = wayOfCopy(view, origin, pool, traits);
      return way !== undefined && prefers(way, pool.host === traits.shunned);
    },
  }));
  return [hasSiblings ? local : undefined, ...remote];
}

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
  const from = { name: source.metadata.name, host: hostOf(source), driver: driverOf(source) };
  const relocation = new Relocation(view, from, leavers);
  const groups = grouped(leavers).map((group) => ({ ...group, offers: offersFor(view, from, group.traits) }));
  const turns = Math.max(...groups.map(({ offers }) => offers.length));
  for (let turn = 0; turn < turns; turn++) {
    for (const { traits, machines, offers } of groups) {
      const offer = offers[turn];
      if (!offer) continue;
      const wayTo = (pool: Pool): MoveWay | undefined => wayBetween(view, from, pool, traits);
      const isLast = turn === turns - 1;
      const hasAnyWay = isLast && machines.length > 0 && relocation.fleet.some(wayTo);
      const mayRestartElsewhere = rememberFor((constraints: Constraints) =>
        [...relocation.fleet.candidatesFor(constraints)].some(
          (to) => !objection(constraints, to) && wayTo(to) === "restart",
        ),
      );
      for (const { demand, constraints, pool, reason } of relocation.place(machines.splice(0), offer)) {
        const { machine } = demand;
        if (pool) {
          const stillFits = (): boolean => relocation.stillFits(constraints, pool.name);
          yield { machine, pool, way: wayTo(pool) as MoveWay, stillFits };
        } else if (!isLast) machines.push(machine);
        else {
          const message = hasAnyWay ? reason() : `no other ${from.driver} pool can run it`;
          yield { machine, obstacle: "NoRoom", message, restarts: mayRestartElsewhere(constraints) };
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
    else if (pool.spec.cluster) yield { machine, obstacle: "Pinned", message: IN_A_CLOUD };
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
