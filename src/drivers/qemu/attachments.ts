// A vm's declared disks and NICs, as QEMU and the DHCP thread need them.
import type { NicSpec } from "../../resources/vm.ts";
import { type Device, diskDevice, nicDevice } from "./devices.ts";
import type { SegmentLease } from "./dhcp.ts";
import { diskFile } from "./disks.ts";
import type { Layout } from "./files.ts";
import { segmentOf } from "./networks.ts";
import type { VmRecord } from "./record.ts";
import { hostnameOf } from "./seed.ts";
import { slotOf } from "./slots.ts";

export type Attachment = VmRecord["disks" | "nics"][number];

export function deviceFor(attachment: Attachment, record: VmRecord, layout: Layout, networkScope: string): Device {
  const { device } = attachment;
  if ("id" in attachment) return diskDevice(slotOf(record, `disk/${device}`), device, diskFile(layout, attachment.id));
  const segment = segmentOf(networkScope, record.tags.namespace, attachment.network);
  return nicDevice(slotOf(record, `nic/${device}`), attachment, segment);
}

export function leasesOf({ tags, nics }: VmRecord, networkScope: string): SegmentLease[] {
  const hostname = hostnameOf(tags);
  return nics.map((nic) => ({ ...nic, hostname, segment: segmentOf(networkScope, tags.namespace, nic.network) }));
}

/** The order in which the guest finds them. */
export function nicsInSlotOrder(record: VmRecord): NicSpec[] {
  const slot = ({ device }: NicSpec): number => slotOf(record, `nic/${device}`);
  return record.nics.toSorted((one, other) => slot(one) - slot(other));
}
