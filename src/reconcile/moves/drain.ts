// A drain is the operator's state. It lies in the pool's status, which no owner declares and no commit overwrites.
import { no, type Verdict, withCondition, withStatus, yes } from "../../resources/conditions.ts";
import { DRAINED, type DrainForecast } from "../../resources/drain.ts";
import { isReady, keyOf } from "../../resources/object.ts";
import type { Clock } from "../../runtime/clock.ts";
import { normal, recordEvent } from "../../store/events.ts";
import { type Draft, defineIndex, type View } from "../../store/view.ts";
import type { StoredPool } from "../capacity.ts";
import { isDeleting } from "../controller.ts";
import { machinesByPool } from "../indexes.ts";
import { type StoredMachine, Volumes } from "../tables.ts";
import { destinationsFrom, residentsOf } from "./destinations.ts";
import { isCopying, targetOf } from "./steps.ts";

const VOLUMES_NAMED = 3;

/** A volume moves only with a machine, so these stay. */
const idleVolumesByPool = defineIndex(Volumes, (volume) =>
  volume.status.pool && !volume.status.machine && !isDeleting(volume) ? [volume.status.pool] : [],
);

function noteOnVolumes(view: View, pool: string): string {
  const keys = [...view.keys(idleVolumesByPool, pool)];
  if (keys.length === 0) return "";
  const others = keys.length > VOLUMES_NAMED ? ` and ${keys.length - VOLUMES_NAMED} more` : "";
  return `; volumes that no machine uses stay on it: ${keys.slice(0, VOLUMES_NAMED).join(", ")}${others}`;
}

function progressOf(view: View, pool: string): Verdict {
  const machines = view.find(machinesByPool, pool);
  const volumes = noteOnVolumes(view, pool);
  if (machines.length === 0) return yes(volumes ? "VolumesRemain" : "Empty", `no machine is left${volumes}`);
  const count = (...reasons: string[]): number =>
    machines.filter(({ internal }) => reasons.includes(internal?.eviction?.reason ?? "")).length;
  const parts = Object.entries({
    moving: machines.filter(({ internal }) => internal?.move).length,
    "waiting for room": count("NoRoom"),
    "to be tried again": count("Retrying"),
    "in need of a restart": count("NeedsRestart"),
    pinned: count("Pinned"),
  }).flatMap(([what, number]) => (number > 0 ? `, ${number} ${what}` : []));
  const reason = count("NeedsRestart", "Pinned") === machines.length ? "Blocked" : "Draining";
  return no(reason, `${machines.length} left${parts.join("")}${volumes}`);
}

export function withDrainStatus(view: View, pool: StoredPool, clock: Clock): StoredPool {
  return withCondition(pool, DRAINED, pool.status.drain && progressOf(view, pool.metadata.name), clock);
}

export function setDrain(draft: Draft, pool: StoredPool, drain: StoredPool["status"]["drain"], clock: Clock): void {
  if (pool.status.drain?.allowRestart === drain?.allowRestart) return;
  const begins = normal("Draining", drain?.allowRestart ? "machines may be restarted" : "no machine is restarted");
  recordEvent(draft, clock, pool, drain ? begins : normal("Undrained", "it takes machines again"));
  draft.put(withCondition(withStatus(pool, { drain }), DRAINED, drain && no("Draining", "starting"), clock));
}

/** What a drain would do from here on. */
export function forecastDrain(view: View, pool: StoredPool, allowRestart: boolean): DrainForecast {
  const { name } = pool.metadata;
  const about = (machine: StoredMachine): { machine: string; ready: boolean } => ({
    machine: keyOf(machine.metadata),
    ready: isReady(machine),
  });
  const underWay = view
    .find(machinesByPool, name)
    .filter(isCopying)
    .filter(({ status }) => status.pool === name)
    .map((machine) => ({ ...about(machine), outcome: machine.internal.move.way, pool: targetOf(machine).pool }));
  const drained = withStatus(pool, { drain: { allowRestart } });
  const toCome = Array.from(destinationsFrom(view, drained, residentsOf(view, name)), (each) =>
    each.pool
      ? { ...about(each.machine), outcome: each.way, pool: each.pool.name }
      : { ...about(each.machine), outcome: each.obstacle, message: each.message },
  );
  const machines = [...underWay, ...toCome].sort((one, other) => (one.machine < other.machine ? -1 : 1));
  return { machines, volumes: [...view.keys(idleVolumesByPool, name)].sort() };
}
