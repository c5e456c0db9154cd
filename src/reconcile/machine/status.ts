// What a placed machine's status says, given what was asked of its host and what the host last saw.

import ms from "ms";
import prettyBytes from "pretty-bytes";
import { no, type Verdict, withCondition, withReady, withStatus, yes } from "../../resources/conditions.ts";
import type { Clock } from "../../runtime/clock.ts";
import { snug } from "../../runtime/memo.ts";
import type { View } from "../../store/view.ts";
import { cloudAddressesOf } from "../cloud/machines.ts";
import { silenceVerdict } from "../hosts/unknown.ts";
import { tieTo } from "../moves/fencing.ts";
import { MANNERS } from "../moves/steps.ts";
import { activePlacement, type Move, type StoredMachine } from "../tables.ts";
import { unreadiness } from "./readiness.ts";

const OUTDATED = yes(
  "InputsChanged",
  "its image, keys or user data have changed since it was made; only a new machine gets them",
);

/** Whether the host has done all that it was last asked. */
export function isSettled({ internal }: StoredMachine): boolean {
  return internal?.observed?.settled === true && internal.observed.revision === internal.wanted?.revision;
}

function stateOf({ internal }: StoredMachine): StoredMachine["status"]["state"] {
  const { wanted, observed, made, move } = internal ?? {};
  if (move && move.way !== "local" && observed?.problem?.reason !== "Lost") return "Moving";
  if (observed?.bootId !== undefined) return "Running";
  const wantedOff = wanted?.order === "keep" && wanted.power === "Off";
  return (wantedOff && made) || ["Lost", "Drifted"].includes(observed?.problem?.reason ?? "") ? "Stopped" : "Starting";
}

function describeMove({ internal }: StoredMachine, { to, way, progress }: Move): string {
  const pool = internal?.placements?.find(({ number }) => number === to)?.pool;
  const copied = progress ? `; ${prettyBytes(progress.bytes, { binary: true })} copied` : "";
  return `moving to pool ${pool}, ${MANNERS[way]}${copied}`;
}

/** A move within a host is only a matter of tags, which takes nothing from a machine that was ready. */
function isOnlyRetagged({ internal }: StoredMachine): boolean {
  const { move, observed, wanted } = internal ?? {};
  return move?.way === "local" && observed?.settled === true && wanted?.revision === observed.revision + 1;
}

/** A guest that ignores its power button takes long to stop, so the wait is explained. */
function describeUpdate({ internal, status }: StoredMachine): string {
  const wanted = internal?.wanted;
  if (wanted?.order !== "keep" || wanted.power !== "Off" || status.state !== "Running")
    return "its host is changing it";
  return `its guest is asked to shut down, and is stopped by force after ${ms(wanted.shutdownTimeoutMs)}`;
}

function verdictOn(machine: StoredMachine, waits: string[]): Verdict {
  const { observed, move, eviction } = machine.internal ?? {};
  const { state, driver, pool } = machine.status;
  const problem = observed?.problem;
  if (problem && problem.reason !== "Waiting") return no(problem.reason, problem.message);
  if (move && state === "Moving") return no("Moving", describeMove(machine, move));
  if (waits.length > 0) return no("Waiting", waits.join("; "));
  if (isSettled(machine) || isOnlyRetagged(machine)) {
    const unready = unreadiness(machine);
    if (unready) return unready;
    if (eviction) return yes(state, `waiting to leave pool ${pool}: ${eviction.message}`);
    return yes(state, driver === "simulated" ? "simulated: nothing really runs" : "");
  }
  return state === "Starting" ? no("Starting", "its host is starting it") : no("Updating", describeUpdate(machine));
}

/** Undefined while its host is heard from. */
function verdictOnSilence(view: View, machine: StoredMachine): Verdict | undefined {
  const host = activePlacement(machine)?.host ?? "";
  const verdict = silenceVerdict(view, host);
  if (verdict?.reason !== "HostFenced") return verdict;
  return { ...verdict, status: "Unknown", message: `${verdict.message}; ${tieTo(view, machine, host)}` };
}

export function withEvictionStatus(machine: StoredMachine, clock: Clock): StoredMachine {
  const eviction = machine.internal?.eviction;
  return withCondition(machine, "Evicting", eviction && yes(eviction.reason, eviction.message), clock);
}

export function withPlacedStatus(view: View, machine: StoredMachine, waits: string[], clock: Clock): StoredMachine {
  const { wanted, made } = machine.internal ?? {};
  const nics = wanted?.order === "keep" ? wanted.config.nics : [];
  const networkInterfaces = snug(
    cloudAddressesOf(machine, nics) ?? nics.map(({ device, ip, mac }) => ({ name: device, ip, mac })),
  );
  const silent = verdictOnSilence(view, machine);
  const stated = withStatus(machine, { state: silent ? "Unknown" : stateOf(machine), networkInterfaces });
  const present = wanted?.order === "keep" ? wanted.bootDigest : undefined;
  const outdated = present !== undefined && made?.bootDigest !== undefined && present !== made.bootDigest;
  return withCondition(
    withEvictionStatus(withReady(stated, silent ?? verdictOn(stated, waits), clock), clock),
    "Outdated",
    outdated ? OUTDATED : undefined,
    clock,
  );
}
