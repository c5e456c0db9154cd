// What the scheduler's word does to a machine. A placement and the room it takes are one write.
import { no, withReady } from "../../resources/conditions.ts";
import { conditionOf, refOf } from "../../resources/object.ts";
import type { Pool } from "../../scheduler/constraints.ts";
import { normal, recordEvent, warning } from "../../store/events.ts";
import type { Draft } from "../../store/view.ts";
import type { Context } from "../controller.ts";
import { advanceMachine } from "../machine/advance.ts";
import { placedAt } from "../machine/placement.ts";
import { type StoredMachine, withInternal } from "../tables.ts";
import { entriesOf, TrashEntries } from "../trash/entries.ts";
import { type Request, requestOf } from "./demand.ts";

export function grant(draft: Draft, machine: StoredMachine, pool: Pool, context: Context): void {
  const { needs } = requestOf(machine) as Request;
  const site = { host: pool.host, driver: pool.driver, pool: pool.name };
  advanceMachine(draft, placedAt(machine, site, needs), context);
  const label = pool.driver === "simulated" ? "simulated pool" : "pool";
  recordEvent(draft, context.clock, machine, normal("Scheduled", `placed on ${label} ${pool.name}`));
  if (draft.size(TrashEntries) === 0 || entriesOf(draft, refOf(machine), context.clock.now()).length === 0) return;
  const { name, namespace } = machine.metadata;
  const command = `drover restore machine ${name} -n ${namespace} --replace`;
  const message = `it starts with empty disks; those of an earlier machine of this name come back with: ${command}`;
  recordEvent(draft, context.clock, machine, warning("EarlierDisksInTrash", message));
}

export function refuse(draft: Draft, machine: StoredMachine, reason: string, { clock }: Context): void {
  const request = requestOf(machine) as Request;
  const marked = request.refused ? machine : withInternal(machine, { request: { ...request, refused: true } });
  draft.put(withReady(marked, no("Unschedulable", reason), clock));
  if (marked !== machine) recordEvent(draft, clock, machine, warning("Unschedulable", reason));
}

export function reasonGiven(machine: StoredMachine): string | undefined {
  return conditionOf(machine, "Ready")?.message;
}
