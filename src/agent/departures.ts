// How a vm differs from an order that had been carried out.
import type { ObservedVm } from "../drivers/driver.ts";
import type { VmDrift } from "../resources/drift.ts";
import type { VmAssignment } from "../resources/link.ts";
import type { Observation } from "./next-step.ts";

interface Departure {
  summary: string;
  path: string;
  declared: string;
  actual: string;
}

const HALTS = { Frozen: "its QEMU process was stopped by a signal", Paused: "its guest was paused through QMP" };

function powerDeparture({ power }: VmAssignment, { running, ending }: ObservedVm): Departure | undefined {
  const found = (actual: string, summary: string): Departure => ({ summary, path: "power", declared: power, actual });
  if (power === "Off") return running && found("On", "its guest was started behind drover's back");
  if (running) return running.halted && found(running.halted, HALTS[running.halted]);
  if (ending?.how === "stopped") return found("Off", "its server was stopped, in the cloud or from inside");
  if (ending?.how === "poweredOff") return found("Off", "its guest was powered off from inside");
  return found("Dead", ending?.how === "killed" ? "its guest was killed" : "its guest was killed or has crashed");
}

function* departures(order: VmAssignment, { vm, disks }: Observation): Iterable<Departure> {
  const missing = { declared: "present", actual: "missing" };
  const unplugged = { declared: "attached", actual: "unplugged" };
  if (!vm) return yield { summary: "its vm has vanished from the host", path: "vm", ...missing };
  if (vm.bootDisk === "missing") yield { summary: "the file of its boot disk is gone", path: "bootDisk", ...missing };
  const power = powerDeparture(order, vm);
  if (power) yield power;
  for (const { id, device } of order.config.disks) {
    const path = `volumes.${device}`;
    if (!disks.has(id)) yield { summary: `the file of its disk ${device} is gone`, path, ...missing };
    else if (vm.running?.disks.every((disk) => disk.id !== id))
      yield { summary: `its disk ${device} was unplugged`, path, ...unplugged };
  }
  const flavor = vm.running?.size.flavor;
  if (flavor && flavor !== order.config.size.flavor)
    yield { summary: "its server was resized", path: "flavor", declared: "as its class says", actual: flavor };
  for (const { device, publicIp } of order.config.nics) {
    if (publicIp && vm.running?.nics.some((nic) => nic.device === device && !nic.publicIp))
      yield {
        summary: `its interface ${device} has lost its public address`,
        path: `networkInterfaces.${device}.publicIp`,
        ...unplugged,
      };
    if (vm.running?.nics.every((nic) => nic.device !== device))
      yield { summary: `its interface ${device} was unplugged`, path: `networkInterfaces.${device}`, ...unplugged };
  }
}

export type Departures = Pick<VmDrift, "summary" | "fields" | "by">;

export function departuresFrom(order: VmAssignment, observation: Observation): Departures | undefined {
  const found = [...departures(order, observation)];
  if (found.length === 0) return undefined;
  return {
    summary: found.map(({ summary }) => summary).join(", and "),
    fields: found.map(({ summary: _, ...field }) => field),
    by: observation.vm?.ending?.by,
  };
}
