// What a placed machine's status says, given what was asked of its host and what the host last saw.
import { no, type Verdict, withCondition, withReady, withStatus, yes } from "../../resources/conditions.ts";
import type { NicSpec } from "../../resources/vm.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { StoredMachine } from "../tables.ts";

const OUTDATED = yes(
  "InputsChanged",
  "its image, keys or user data have changed since it was made; only a new machine gets them",
);

/** Whether the host has done all that it was last asked. */
export function isSettled({ internal }: StoredMachine): boolean {
  return internal?.observed?.settled === true && internal.observed.revision === internal.wanted?.revision;
}

function stateOf({ internal }: StoredMachine): StoredMachine["status"]["state"] {
  const { wanted, observed, made } = internal ?? {};
  if (observed?.bootId !== undefined) return "Running";
  const wantedOff = wanted?.order === "keep" && wanted.power === "Off";
  return (wantedOff && made) || ["Lost", "Drifted"].includes(observed?.problem?.reason ?? "") ? "Stopped" : "Starting";
}

function verdictOn(machine: StoredMachine, waits: string[]): Verdict {
  const problem = machine.internal?.observed?.problem;
  const { state, driver } = machine.status;
  if (problem && problem.reason !== "Waiting") return no(problem.reason, problem.message);
  if (waits.length > 0) return no("Waiting", waits.join("; "));
  if (isSettled(machine)) return yes(state, driver === "simulated" ? "simulated: nothing really runs" : "");
  return state === "Starting" ? no("Starting", "its host is starting it") : no("Updating", "its host is changing it");
}

export function withPlacedStatus(
  machine: StoredMachine,
  nics: NicSpec[],
  waits: string[],
  clock: Clock,
): StoredMachine {
  const networkInterfaces = nics.map(({ device, ip, mac }) => ({ name: device, ip, mac }));
  const stated = withStatus(machine, { state: stateOf(machine), networkInterfaces });
  const { wanted, made } = machine.internal ?? {};
  const present = wanted?.order === "keep" ? wanted.bootDigest : undefined;
  const outdated = present !== undefined && made?.bootDigest !== undefined && present !== made.bootDigest;
  return withCondition(
    withReady(stated, verdictOn(stated, waits), clock),
    "Outdated",
    outdated ? OUTDATED : undefined,
    clock,
  );
}
