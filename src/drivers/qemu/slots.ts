// PCI slots. A guest numbers devices in slot order, so the ranges make the boot disk vda and the first NIC eth0.
import type { VmRecord } from "./record.ts";

const FIXED = { display: 2, management: 11, boot: 12, seed: 29, random: 30 };
const RANGES = { nic: { first: 3, last: 10 }, disk: { first: 13, last: 28 } };

export type Pluggable = keyof typeof RANGES;
export type SlotKey = keyof typeof FIXED | `${Pluggable}/${string}`;

export function slotOf(record: VmRecord, key: SlotKey): number {
  const slot = record.hardware.slots[key];
  if (slot === undefined) throw new Error(`${record.tags.name} has no PCI slot for ${key}`);
  return slot;
}

/** Gives each of the record's devices the slot that it had, or else the lowest free one. */
export function withSlots(record: VmRecord): VmRecord {
  const before = record.hardware.slots;
  const slots: Record<string, number> = {};
  const present = {
    display: !record.image.kernel,
    boot: record.image.disk,
    management: true,
    seed: true,
    random: true,
  };
  for (const [key, slot] of Object.entries(FIXED)) {
    if (present[key as keyof typeof FIXED]) slots[key] = before[key] ?? slot;
  }
  for (const [kind, devices] of [["nic", record.nics] as const, ["disk", record.disks] as const]) {
    const keys = devices.map(({ device }) => `${kind}/${device}`);
    const taken = new Set(keys.map((key) => before[key]));
    const { first, last } = RANGES[kind];
    const free = Array.from({ length: last - first + 1 }, (_, index) => first + index).filter(
      (slot) => !taken.has(slot),
    );
    for (const key of keys) {
      const slot = before[key] ?? free.shift();
      if (slot === undefined) throw new Error(`${record.tags.name} has no free PCI slot for ${key}`);
      slots[key] = slot;
    }
  }
  return { ...record, hardware: { ...record.hardware, slots } };
}
