// A new machine that its pool cannot make goes back to the scheduler. It keeps its placement, without the right to
// run, until the host has confirmed that nothing of it is there: so it can never have two servers.
import { keyOf } from "../../resources/object.ts";
import { Image, MachineClass, Volume } from "../../resources/registry.ts";
import { digestOf } from "../../runtime/digest.ts";
import { recordEvent, warning } from "../../store/events.ts";
import { type Draft, defineIndex, type View } from "../../store/view.ts";
import { type Context, type Controller, isRedeclared, watch } from "../controller.ts";
import { heldIn } from "../indexes.ts";
import { bootOf } from "../machine/inputs.ts";
import { unplaced } from "../machine/placement.ts";
import { leave } from "../moves/leftovers.ts";
import {
  activePlacement,
  Machines,
  type Placement,
  type StoredMachine,
  type StoredVolume,
  withInternal,
} from "../tables.ts";
import { withDisk } from "../volume.ts";
import { giveUpParts } from "./parts.ts";
import { isCloud, type Refusal, Refusals } from "./tables.ts";

const SHUNNED_MS = 5 * 60_000;

const refusalsByMachine = defineIndex(Refusals, ({ machine }) => [machine]);

/** An edit may be just what the pool wanted, so it ends the wait. */
function askedBy(view: View, machine: StoredMachine): string {
  const { uid, generation } = machine.metadata;
  return digestOf(uid, generation, view.get(MachineClass, machine.spec.class)?.spec, bootOf(view, machine)?.image);
}

/** For a machine whose vm has never been made, so that the disks that were made for it are empty. */
export function turnedAway(draft: Draft, machine: StoredMachine, message: string, { clock }: Context): StoredMachine {
  const placement = activePlacement(machine) as Placement;
  const { pool, vmId } = placement;
  const key = keyOf(machine.metadata);
  const held = draft.find(heldIn(Volume), key) as StoredVolume[];
  const unused = held.filter(({ internal }) => internal?.disk?.madeFor === vmId);
  leave(draft, machine, placement, { disks: unused.flatMap(({ internal }) => internal?.disk?.id ?? []) });
  for (const volume of unused) draft.put(withDisk(volume, undefined));
  giveUpParts(draft, vmId);
  const [asked, until] = [askedBy(draft, machine), clock.now() + SHUNNED_MS];
  draft.put<Refusal>({
    kind: "Refusal",
    metadata: { name: `${key} ${pool}` },
    machine: key,
    asked,
    pool,
    message,
    until,
  });
  const news = `pool ${pool} cannot make it, so it goes to another pool that matches: ${message}`;
  recordEvent(draft, clock, machine, warning("PoolRefused", news));
  return withInternal(unplaced(machine), { placements: [placement] });
}

/** Of a machine without a placement that may run. */
export function waitForRefuser({ internal }: StoredMachine): string | undefined {
  const placement = internal?.placements?.find(isCloud);
  return placement && `pool ${placement.pool} has refused it, and has yet to confirm that nothing of it is left`;
}

/** Why each pool has refused the machine, by the pool's name. */
export function refusalsOf(view: View, { metadata }: StoredMachine): Record<string, string> | undefined {
  const found = view.size(Refusals) > 0 ? view.find(refusalsByMachine, keyOf(metadata)) : [];
  return found.length > 0 ? Object.fromEntries(found.map(({ pool, message }) => [pool, message])) : undefined;
}

/** For the machine controller. */
export const refusalWatch = watch(Refusals, ({ before, after }) => (before && !after ? [before.machine] : undefined));

export const refusalController: Controller = {
  name: "refusal",
  watches: [
    watch(Refusals, ({ key, after }) => after && [key]),
    watch(Machines, (change, view) =>
      view.size(Refusals) > 0 && isRedeclared(change) ? view.keys(refusalsByMachine, change.key) : undefined,
    ),
    ...[Image, MachineClass].map((kind) =>
      watch(kind, (change, view) =>
        isRedeclared(change) ? Array.from(view.all(Refusals), (row) => row.metadata.name) : undefined,
      ),
    ),
  ],
  reconcile(draft, key, { clock }) {
    const refusal = draft.get(Refusals, key);
    if (!refusal) return;
    const machine = draft.get(Machines, refusal.machine);
    const againInMs = refusal.until - clock.now();
    if (againInMs > 0 && machine && askedBy(draft, machine) === refusal.asked) return { againInMs };
    draft.delete(refusal);
  },
};
