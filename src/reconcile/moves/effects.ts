// What a write does to a machine by making it leave its pool, for plans and for the hold.
import type { PlannedEffect } from "../../resources/plan.ts";
import type { StoredMachine } from "../tables.ts";
import { MANNERS } from "./steps.ts";

type Effect = Pick<PlannedEffect, "effect" | "detail">;

function fateOf({ internal }: StoredMachine): Effect | undefined {
  const { move, eviction, placements } = internal ?? {};
  if (move) {
    const pool = placements?.find(({ number }) => number === move.to)?.pool;
    return { effect: move.way === "restart" ? "restart" : "move", detail: `to pool ${pool}, ${MANNERS[move.way]}` };
  }
  // One that waits its turn is restarted when that comes, with nobody asked.
  return eviction && { effect: eviction.restarts ? "restart" : "move", detail: `later: ${eviction.message}` };
}

export function evictionEffect(before: StoredMachine, after: StoredMachine): Effect | undefined {
  const [old, present] = [fateOf(before), fateOf(after)];
  return old && (old.effect === "restart" || present?.effect !== "restart") ? undefined : present;
}
