// The driver calls behind observing and acting.
import type { Driver, Mover, ObservedDisk, Removal } from "../drivers/driver.ts";
import type { VmAssignment, VmOrder } from "../resources/link.ts";
import type { Action, Observation } from "./next-step.ts";

export function moverOf({ moves }: Driver): Mover {
  if (!moves) throw new Error("its driver cannot move a vm");
  return moves;
}

function diskIdsOf(order: VmOrder): string[] {
  if (order.order === "keep") return order.config.disks.map(({ id }) => id);
  return order.order === "discard" ? order.disks : [];
}

/** The vm goes last, since it is what tells an unfinished copy's disks from whole ones. */
async function removeCopy(driver: Driver, id: string, disks: string[], removal: Removal): Promise<void> {
  await driver.stopVm(id, 0);
  for (const disk of disks) await driver.removeDisk(disk, removal);
  await driver.removeVm(id, removal);
}

const NO_DISKS: Observation["disks"] = new Map();

async function observeDisks(driver: Driver, ids: string[]): Promise<Observation["disks"]> {
  const disks = new Map<string, ObservedDisk>();
  for (const id of ids) {
    const disk = await driver.observeDisk(id);
    if (disk) disks.set(id, disk);
  }
  return disks;
}

export async function observe(driver: Driver, order: VmOrder): Promise<Observation> {
  const ids = diskIdsOf(order);
  const disks = ids.length > 0 ? await observeDisks(driver, ids) : NO_DISKS;
  const vm = await driver.observeVm(order.tags.id);
  return { vm, disks, trashed: order.order === "destroy" && !vm ? await driver.trash?.has(order.tags.id) : undefined };
}

/** `interruption` is asked for only by a step that may take long and can safely be given up. */
export function act(driver: Driver, order: VmOrder, action: Action, interruption: () => AbortSignal): Promise<void> {
  const { id } = order.tags;
  const { config, shutdownTimeoutMs } = order as VmAssignment;
  switch (action.op) {
    case "create":
      return driver.createVm(order.tags, action.boot, config, interruption);
    case "start":
      return driver.startVm(id, config);
    case "stop":
      if (!driver.checkSize || order.order !== "keep" || order.power === "Off")
        return driver.stopVm(id, shutdownTimeoutMs);
      return driver.checkSize(id, config.size).then(() => driver.stopVm(id, shutdownTimeoutMs));
    case "claim":
      return moverOf(driver).claim(order.tags, order.order === "keep" ? config.disks : []);
    case "discard":
      return removeCopy(driver, id, action.disks, action);
    case "rewire":
      return driver.rewire?.(id) ?? Promise.resolve();
    case "resume":
      return driver.resumeVm?.(id) ?? Promise.resolve();
    case "remove":
      return driver.removeVm(id, action);
    case "growBootDisk":
      return driver.growBootDisk(id, action.bytes);
    case "ensureDisk":
      return driver.ensureDisk(action.disk);
    case "attachDisk":
      return driver.attachDisk(id, action.disk);
    case "detachDisk":
      return driver.detachDisk(id, action.id);
    case "attachNic":
      return driver.attachNic(id, action.nic);
    case "detachNic":
      return driver.detachNic(id, action.device);
  }
}
