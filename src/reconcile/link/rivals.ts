// A restored store may know an old copy of a guest. That must not start while a later one runs, or may.
import type { Hello } from "../../resources/link.ts";
import { idOf, keyOf, refOf } from "../../resources/object.ts";
import type { Draft, View } from "../../store/view.ts";
import type { Context } from "../controller.ts";
import { recoveryVerdict } from "../hosts/recovery.ts";
import { straysByHeir } from "../indexes.ts";
import { advanceMachine } from "../machine/advance.ts";
import { mayRunElsewhere } from "../moves/leftovers.ts";
import { type StoredMachine, type Stray, withInternal } from "../tables.ts";
import { hasStray } from "./inventory.ts";

/** The ids of the vms that may be old copies. One that runs, and has not been sent anywhere, cannot be. */
export function idleIn({ drivers }: Hello): Set<string> {
  return new Set(
    drivers.flatMap(({ vms }) => vms.flatMap(({ tags, size, leaving }) => (size && !leaving ? [] : tags.id))),
  );
}

/** A guest of the machine's name that runs, in a vm that the store does not know. */
export function runningStrayOf(view: View, machine: StoredMachine): Stray | undefined {
  return hasStray(view, machine) ? view.find(straysByHeir, idOf(refOf(machine))).find(({ vm }) => vm?.size) : undefined;
}

/** For a machine whose vm on that host is idle. */
export function mustStayOff(view: View, machine: StoredMachine, host: string): boolean {
  return Boolean(
    recoveryVerdict(view) || runningStrayOf(view, machine) || mayRunElsewhere(view, keyOf(machine.metadata), host),
  );
}

/** A host reports on no vm that it has no order for, so this stands in for its report until it gets one. */
export function noteKeptOff(draft: Draft, machine: StoredMachine, stray: Stray, context: Context): void {
  const { wanted, move, observed = { revision: 0, settled: false } } = machine.internal ?? {};
  if (wanted?.order !== "keep" || wanted.power === "Off" || move) return;
  const message = `its guest stays off while a stray of its name runs on pool ${stray.pool}; to take that over, delete the machine and declare it again`;
  const problem = { reason: "Failed" as const, message };
  advanceMachine(draft, withInternal(machine, { observed: { ...observed, bootId: undefined, problem } }), context);
}
