// Simulated pools without a host follow the leader. Their vms run nothing, so all that there is to them is in the store.

import path from "node:path";
import type { Entry, SimulatedVm } from "../../../drivers/simulated/driver.ts";
import { journalIn } from "../../../drivers/simulated/driver.ts";
import type { Journal } from "../../../drivers/simulated/journal.ts";
import { machinesByHost } from "../../../reconcile/indexes.ts";
import { arrivalOf, vmOrdersFor } from "../../../reconcile/link/orders.ts";
import { isCopying, targetOf } from "../../../reconcile/moves/steps.ts";
import { type StoredMachine, Volumes } from "../../../reconcile/tables.ts";
import { entriesByHost } from "../../../reconcile/trash/entries.ts";
import { SERVER_HOST } from "../../../resources/link.ts";
import { parseId } from "../../../resources/object.ts";
import type { Clock } from "../../../runtime/clock.ts";
import type { Site } from "../../../scheduler/constraints.ts";
import type { View } from "../../../store/view.ts";

type Entries = Map<string, Entry>;

function isHere({ host, driver }: Partial<Site>): boolean {
  return host === SERVER_HOST && driver === "simulated";
}

function addDisks(view: View, entries: Entries): void {
  for (const { metadata, internal } of view.all(Volumes)) {
    const { id = "", pool = "", bytes, ...site } = internal?.disk ?? {};
    const tags = { id, pool, namespace: metadata.namespace ?? "", name: metadata.name };
    if (bytes !== undefined && isHere(site)) entries.set(id, { disk: { tags, bytes } });
  }
}

function addVm(view: View, entries: Entries, machine: StoredMachine): void {
  const [order] = vmOrdersFor(view, machine, SERVER_HOST);
  if (order?.driver !== "simulated" || !machine.internal?.made) return;
  const vm: SimulatedVm = { tags: order.tags, nics: [] };
  entries.set(order.tags.id, { vm });
  if (order.order !== "keep") return;
  const { size, egress, nics, bootDiskBytes = 0 } = order.config;
  Object.assign(vm, { nics, bootDisk: { bytes: bootDiskBytes } });
  const bootId = machine.internal.observed?.bootId;
  if (bootId === undefined) return;
  const disks = order.config.disks
    .filter(({ id }) => entries.has(id))
    .map(({ id, device, limits }) => ({ id, device, limits }));
  vm.running = { bootId, size, egress, disks, nics };
}

/** The other host may be about to report that it has sent the vm here. */
function addArrival(entries: Entries, machine: StoredMachine): void {
  if (!isCopying(machine) || !isHere(targetOf(machine))) return;
  const { tags, config } = arrivalOf(machine);
  if (entries.has(tags.id)) return;
  const transit = { direction: "in" as const, disks: config.disks.map(({ id }) => id) };
  entries.set(tags.id, { vm: { tags, nics: config.nics, transit } });
  for (const { id, namespace, name, pool, bytes } of config.disks)
    entries.set(id, { disk: { tags: { id, namespace, name, pool }, bytes } });
}

function addTrash(view: View, entries: Entries): void {
  for (const entry of view.find(entriesByHost, SERVER_HOST).filter(isHere)) {
    const { id, pool, placement, bytes = 0, out, trashedAt } = entry;
    const { namespace = "", name } = parseId(entry.of);
    const tags = { id, pool, namespace, name };
    const item =
      placement === undefined ? { disk: { tags, bytes } } : { vm: { tags: { ...tags, placement }, nics: [] } };
    if (out) entries.set(id, item);
    else entries.set(`trash/${id}`, { ...item, trashed: trashedAt });
  }
}

/** What the last leader's simulated driver had, as far as it had reported. */
export function simulatedFleetIn(view: View): Journal<Entry> {
  const entries: Entries = new Map();
  addTrash(view, entries);
  addDisks(view, entries);
  for (const machine of view.find(machinesByHost, SERVER_HOST)) {
    addVm(view, entries, machine);
    addArrival(entries, machine);
  }
  const done = async (): Promise<void> => {};
  return {
    entries,
    set: (key, value) => void (value ? entries.set(key, value) : entries.delete(key)),
    load: done,
    flush: done,
    close: done,
  };
}

/** For a server that goes on alone with a store that was shared. Its driver reads the folder from then on. */
export async function saveSimulatedFleet(view: View, data: string, clock: Clock): Promise<void> {
  const journal = journalIn(path.join(data, "simulated"), clock);
  await journal.load();
  for (const key of [...journal.entries.keys()]) journal.set(key, undefined);
  for (const [key, entry] of simulatedFleetIn(view).entries) journal.set(key, entry);
  await journal.close();
}
