// Disks and NICs, described once for both the command line and hot-plugging.

export type Properties = Record<string, string | number | boolean>;
export type Netdev = { type: string } & Properties;

/** What the guest sees, and what stands behind it on the host. */
export interface Device {
  /** Further backends, which the backend leads to. */
  behind?: Netdev[];
  backend: { blockdev: object } | { netdev: Netdev };
  frontend: { driver: string } & Properties;
}

/** QEMU's name for both halves of a device. Its names are too short for ours. */
export function deviceId(slot: number): string {
  return `slot${slot}`;
}

export function pciDevice(driver: string, slot: number): Device["frontend"] {
  return { driver, id: deviceId(slot), addr: `0x${slot.toString(16)}` };
}

export function blockDevice(slot: number, serial: string, blockdev: object, extra?: Properties): Device {
  return {
    backend: { blockdev: { ...blockdev, "node-name": deviceId(slot) } },
    frontend: { ...pciDevice("virtio-blk-pci", slot), drive: deviceId(slot), serial: serial.slice(0, 20), ...extra },
  };
}

export function diskDevice(slot: number, serial: string, filename: string, extra?: Properties): Device {
  const file = { driver: "file", filename };
  return blockDevice(slot, serial, { driver: "qcow2", discard: "unmap", file }, extra);
}

export function networkDevice(slot: number, mac: string, netdev: Netdev): Device {
  return {
    backend: { netdev: { ...netdev, id: deviceId(slot) } },
    // Without a ROM, the firmware never waits for a network boot.
    frontend: { ...pciDevice("virtio-net-pci", slot), netdev: deviceId(slot), mac, romfile: "" },
  };
}
