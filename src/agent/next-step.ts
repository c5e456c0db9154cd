// What was ordered and what is there in, the next step out. There is no stored phase that could go stale.
import type { ObservedDisk, ObservedVm, Plugged } from "../drivers/driver.ts";
import type { CopyRemoval, Problem, VmAssignment, VmOrder } from "../resources/link.ts";
import { sameJson } from "../resources/same-json.ts";
import type { BootSpec, DiskSpec, NicSpec } from "../resources/vm.ts";

export interface Observation {
  vm?: ObservedVm;
  /** Those of the assignment's disks that are there, by id. */
  disks: ReadonlyMap<string, ObservedDisk>;
  /** Whether a vm that is to be destroyed is in the trash. */
  trashed?: boolean;
}

export type Action =
  | { op: "create"; boot: BootSpec }
  | { op: "start" | "stop" | "resume" | "claim" | "rewire" }
  | { op: "discard"; disks: string[]; trash: boolean }
  | { op: "remove"; trash: boolean }
  | { op: "growBootDisk"; bytes: number }
  | { op: "ensureDisk" | "attachDisk"; disk: DiskSpec }
  | { op: "detachDisk"; id: string }
  | { op: "attachNic"; nic: NicSpec }
  | { op: "detachNic"; device: string };

export type Step = Action | { op: "settled" } | { op: "blocked"; problem: Problem };

function lost(what: string): Step {
  return {
    op: "blocked",
    problem: {
      reason: "Lost",
      message: `${what} has vanished from its host, and is not made anew since it is not disposable`,
    },
  };
}

function mayMake({ existing, disposable }: VmAssignment, id: string): boolean {
  return !existing.includes(id) || disposable.includes(id);
}

function diskStep(order: VmAssignment, { vm, disks }: Observation): Step | undefined {
  for (const disk of order.config.disks) {
    const seen = disks.get(disk.id);
    if (!seen && !mayMake(order, disk.id)) return lost(`the disk of Volume ${disk.name}`);
    if (!seen && vm?.running?.disks.some(({ id }) => id === disk.id)) return { op: "stop" };
    if (!seen || seen.bytes < disk.bytes) return { op: "ensureDisk", disk };
  }
  return undefined;
}

function sameNic(one: NicSpec, other: NicSpec): boolean {
  return sameJson({ ...one, gateway: other.gateway, dns: other.dns, publicIp: other.publicIp }, other);
}

function plugStep({ config }: VmAssignment, running: Plugged): Step | undefined {
  const sameDisk = (one: Plugged["disks"][number], other: DiskSpec): boolean =>
    one.id === other.id && one.device === other.device;
  const spareDisk = running.disks.find((disk) => !config.disks.some((wanted) => sameDisk(disk, wanted)));
  if (spareDisk) return { op: "detachDisk", id: spareDisk.id };
  const spareNic = running.nics.find((nic) => !config.nics.some((wanted) => sameNic(nic, wanted)));
  if (spareNic) return { op: "detachNic", device: spareNic.device };
  const disk = config.disks.find(
    (wanted) => !running.disks.some((each) => sameDisk(each, wanted) && sameJson(each.limits, wanted.limits)),
  );
  if (disk) return { op: "attachDisk", disk };
  const nic = config.nics.find(
    (wanted) => !running.nics.some((each) => sameNic(each, wanted) && (each.publicIp || !wanted.publicIp)),
  );
  return nic && { op: "attachNic", nic };
}

/** A store that was restored from a backup may call a copy spare that has since become the only one. */
function discardStep({ tags, unfinished, trash, disks }: CopyRemoval, seen: Observation): Step {
  const { vm } = seen;
  const isAnother = (vm && vm.tags.placement > tags.placement) || (unfinished && vm?.transit?.direction !== "in");
  if (isAnother || (!vm && seen.disks.size === 0)) return { op: "settled" };
  // What comes back from the trash must not pass for part of a copy.
  if (trash && vm?.transit && !vm.running) return { op: "claim" };
  return { op: "discard", disks: disks.filter((id) => !unfinished || vm?.transit?.disks.includes(id)), trash };
}

export function nextStep(order: VmOrder, observation: Observation): Step {
  const { vm } = observation;
  if (order.order === "discard") return discardStep(order, observation);
  if (vm?.transit?.direction === "in" && vm.tags.placement !== order.tags.placement) {
    const message = "its host has only part of it, from a move that did not finish";
    if (order.order === "keep") return { op: "blocked", problem: { reason: "Lost", message } };
  } else if (vm && (vm.transit || vm.tags.placement !== order.tags.placement)) return { op: "claim" };
  if (order.order === "destroy")
    return !vm ? { op: "settled" } : vm.running ? { op: "stop" } : { op: "remove", trash: order.trash };
  const { tags, boot, config, power } = order;
  if (!vm) {
    if (!mayMake(order, tags.id)) return lost("its vm");
    return boot
      ? { op: "create", boot }
      : { op: "blocked", problem: { reason: "Waiting", message: "something that it is made from is missing" } };
  }
  const { running, bootDisk } = vm;
  if (running && power === "Off") return { op: "stop" };
  if (bootDisk === "missing") {
    if (!order.disposable.includes(tags.id)) return lost("its boot disk");
    return running ? { op: "stop" } : { op: "remove", trash: false };
  }
  if (bootDisk && bootDisk.bytes < (config.bootDiskBytes ?? 0))
    return { op: "growBootDisk", bytes: config.bootDiskBytes ?? 0 };
  const forDisks = diskStep(order, observation);
  if (forDisks) return forDisks;
  if (!running) return (vm.plugged && plugStep(order, vm.plugged)) ?? { op: power === "On" ? "start" : "settled" };
  if (!sameJson(running.size, config.size) || running.egress !== config.egress) return { op: "stop" };
  return plugStep(order, running) ?? { op: running.miswired ? "rewire" : "settled" };
}
