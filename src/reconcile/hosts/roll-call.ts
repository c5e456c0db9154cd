// An empty store cannot tell a new fleet from one whose store was lost. The hosts of an old fleet are dialling
// already, so they show themselves soon after the server starts. That span is the roll call, and is kept in memory.
import { BEATS_PER_GRACE, LONGEST_RETRY_MS } from "../../resources/wire.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { View } from "../../store/view.ts";
import { machinesByHost } from "../indexes.ts";
import { Hosts } from "../tables.ts";

const HELLO_MS = 2000;

export interface RollCall {
  leftMs(): number;
  /** How many servers are known to share the store. Each may have guests in its folder. */
  servers(): number;
}

/** A fork has none, so a plan shows how things end up. */
const rollCalls = new WeakMap<View, RollCall>();

export function hasPlacedNothing(view: View): boolean {
  return [...view.all(Hosts)].every(({ metadata }) => view.count(machinesByHost, metadata.name) === 0);
}

/** An agent finds its old connection dead at its next beat, and dials again within its longest pause. */
export function beginRollCall(head: View, clock: Clock, graceMs: number, servers: () => number): void {
  const end = clock.elapsed() + graceMs / BEATS_PER_GRACE + LONGEST_RETRY_MS + HELLO_MS;
  if (hasPlacedNothing(head)) rollCalls.set(head, { leftMs: () => end - clock.elapsed(), servers });
  else rollCalls.delete(head);
}

/** The roll call, while it lasts. */
export function rollCallIn(view: View): RollCall | undefined {
  const rollCall = rollCalls.get(view);
  return rollCall && rollCall.leftMs() > 0 ? rollCall : undefined;
}
