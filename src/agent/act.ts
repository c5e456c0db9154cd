// The driver calls behind observing and acting.
import type { Driver, ObservedDisk } from "../drivers/driver.ts";
import type { VmAssignment, VmOrder } from "../resources/link.ts";
import type { Action, Observation } from "./next-step.ts";

export async function observe(driver: Driver, order: VmOrder): Promise<Observation> {
  const disks = new Map<string, ObservedDisk>();
  for (const { id } of order.order === "keep" ? order.config.disks : []) {
    const disk = await driver.observeDisk(id);
    if (disk) disks.set(id, disk);
  }
  return { vm: await driver.observeVm(order.tags.id), disks };
}

/** `interruption` is asked for only by a step that may take long and can safely be given up. */
export function act(driver: Driver, order: VmOrder, action: Action, interruption: () => AbortSignal): Promise<void> {
  const { id } = order.tags;
  const { config } = order as VmAssignment;
  switch (action.op) {
    case "create":
      return driver.createVm(order.tags, action.boot, config, interruption());
    case "start":
      return driver.startVm(id, config);
    case "stop":
      return driver.stopVm(id, order.shutdownTimeoutMs);
    case "resume":
      return driver.resumeVm(id);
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
