// A vm's declared disks and NICs, as QEMU needs them.
import type { NicSpec } from "../../resources/vm.ts";
import { type Device, diskDevice } from "./devices.ts";
import { diskFile } from "./disks.ts";
import type { Layout } from "./files.ts";
import type { VmRecord } from "./record.ts";
import { slotOf } from "./slots.ts";
import type { Wiring } from "./wiring.ts";

export type Attachment = VmRecord["disks" | "nics"][number];

export function deviceFor(attachment: Attachment, record: VmRecord, layout: Layout, wiring: Wiring): Device {
  if (!("id" in attachment)) return wiring.deviceFor(record, attachment);
  const { device, id } = attachment;
  return diskDevice(slotOf(record, `disk/${device}`), device, diskFile(layout, id));
}

/** The order in which the guest finds them. */
export function nicsInSlotOrder(record: VmRecord): NicSpec[] {
  const slot = ({ device }: NicSpec): number => slotOf(record, `nic/${device}`);
  return record.nics.toSorted((one, other) => slot(one) - slot(other));
}

export function withoutLimits(attachment: Attachment): Attachment {
  return "id" in attachment ? { id: attachment.id, device: attachment.device } : attachment;
}
