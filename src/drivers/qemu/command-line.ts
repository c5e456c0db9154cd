// A vm's record as QEMU's arguments. QEMU runs in the vm's folder, which relative paths start from.
import path from "node:path";
import { MIB } from "../../resources/quantity.ts";
import { blockDevice, type Device, diskDevice, networkDevice, type Properties, pciDevice } from "./devices.ts";
import { storedPath } from "./image-store.ts";
import { MANAGEMENT_MAC, managementRange } from "./networks.ts";
import { VM_FILES, type VmRecord } from "./record.ts";
import { slotOf } from "./slots.ts";

const SANDBOX = "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny";

/** QEMU's `key=value` list, in which a comma that belongs to a value is doubled. */
function options(properties: Properties): string {
  const spell = (value: Properties[string]): string =>
    typeof value === "boolean" ? (value ? "on" : "off") : `${value}`.replaceAll(",", ",,");
  return Object.entries(properties)
    .map(([key, value]) => `${key}=${spell(value)}`)
    .join(",");
}

function deviceArguments({ behind = [], backend, frontend }: Device): string[] {
  const own =
    "blockdev" in backend ? ["-blockdev", JSON.stringify(backend.blockdev)] : ["-netdev", options(backend.netdev)];
  const { driver, ...properties } = frontend;
  return [
    ...behind.flatMap((netdev) => ["-netdev", options(netdev)]),
    ...own,
    "-device",
    `${driver},${options(properties)}`,
  ];
}

function bootArguments(folder: string, record: VmRecord): string[] {
  const { image, cmdline, uefi } = record;
  const flash = (unit: number, file: string): string[] => [
    "-drive",
    options({ if: "pflash", format: "raw", unit, readonly: unit === 0, file }),
  ];
  return [
    ...(uefi ? [...flash(0, uefi), ...flash(1, path.join(folder, VM_FILES.uefiVariables))] : []),
    // Nobody sees this display, but the boot loaders of some cloud images fail without one.
    ...(image.kernel
      ? ["-kernel", storedPath(image.kernel)]
      : ["-device", options(pciDevice("VGA", slotOf(record, "display")))]),
    ...(image.initrd ? ["-initrd", storedPath(image.initrd)] : []),
    ...(cmdline ? ["-append", cmdline] : []),
  ];
}

function builtInDevices(folder: string, record: VmRecord, egress: boolean): Device[] {
  const seed = { driver: "vvfat", dir: path.join(folder, VM_FILES.seed), label: "CIDATA", "read-only": true };
  const stack = { type: "user", restrict: !egress, net: managementRange(record.nics), ipv4: true, ipv6: false };
  const bootDisk = path.join(folder, VM_FILES.bootDisk);
  // The name of a volume has no underscore, so these serials are never taken.
  return [
    ...(record.image.disk ? [diskDevice(slotOf(record, "boot"), "drover_boot", bootDisk, { bootindex: 1 })] : []),
    blockDevice(slotOf(record, "seed"), "drover_seed", seed),
    networkDevice(slotOf(record, "management"), MANAGEMENT_MAC, stack),
  ];
}

export function commandLine(folder: string, record: VmRecord, attached: Device[]): string[] {
  const { tags, hardware, start } = record;
  if (!start) throw new Error(`the record of ${tags.name} has no start`);
  // A socket's path may hold only 108 bytes, so it is given from the vm's folder.
  const socket = (id: string, name: string, extra?: Properties): string[] => [
    "-chardev",
    `socket,${options({ id, path: name, server: true, wait: false, ...extra })}`,
  ];
  return [
    ["-name", options({ guest: `${tags.namespace}/${tags.name}` }), "-uuid", record.uuid],
    ["-machine", options({ type: hardware.machineType }), "-accel", hardware.accelerator, "-cpu", hardware.cpuModel],
    ["-smp", `${Math.ceil(start.size.cpus)}`, "-m", `${Math.ceil(start.size.memoryBytes / MIB)}`],
    ["-nodefaults", "-no-user-config", "-display", "none", "-sandbox", SANDBOX],
    // QEMU locks this file, so a second process for the same vm cannot start.
    ["-pidfile", path.join(folder, VM_FILES.pid)],
    [...socket("driver", VM_FILES.qmp), "-mon", "chardev=driver,mode=control"],
    [...socket("operator", VM_FILES.operatorQmp), "-mon", "chardev=operator,mode=control"],
    socket("console", VM_FILES.console, { logfile: path.join(folder, VM_FILES.serialLog), logappend: true }),
    ["-serial", "chardev:console"],
    ["-fw_cfg", options({ name: "opt/com.coreos/config", file: path.join(folder, VM_FILES.ignition) })],
    ["-fw_cfg", options({ name: "opt/org.flatcar-linux/config", file: path.join(folder, VM_FILES.ignition) })],
    ["-device", options(pciDevice("virtio-rng-pci", slotOf(record, "random")))],
    record.transit ? ["-incoming", "defer", "-S"] : [],
    bootArguments(folder, record),
    [...attached, ...builtInDevices(folder, record, start.egress)].flatMap(deviceArguments),
  ].flat();
}
