// What a vm's folder holds. Its record is written before each change, so it names all that QEMU may have.
import path from "node:path";
import type { Hardware, NicSpec, VmSize, VmTags } from "../../resources/vm.ts";
import { writeDurably } from "../../runtime/durable-file.ts";
import type { RunningVm, Transit } from "../driver.ts";
import { readJson } from "./files.ts";
import type { ImageDigests } from "./image-store.ts";

export const VM_FILES = {
  record: "vm.json",
  bootDisk: "boot.qcow2",
  uefiVariables: "uefi-variables.fd",
  seed: "seed",
  ignition: "ignition.json",
  pid: "qemu.pid",
  errors: "qemu.log",
  qmp: "qmp.sock",
  operatorQmp: "operator.sock",
  console: "console.sock",
  serialLog: "console.log",
  olderSerialLog: "console.log.1",
};

export interface VmRecord {
  tags: VmTags;
  /** QEMU's -uuid, by which its process is known. */
  uuid: string;
  image: ImageDigests;
  cmdline?: string;
  /** Path of the UEFI code that goes with the vm's variables. Absent for BIOS. */
  uefi?: string;
  hardware: Hardware;
  hostname?: string;
  /** With the limits that QEMU has been given since its start. */
  disks: RunningVm["disks"];
  nics: NicSpec[];
  /** The devices of those NICs that lead to a tap. The others lead to a multicast group. */
  tapped?: string[];
  /** The latest start, whether or not that process still runs. */
  start?: { bootId: string; size: VmSize; egress: boolean };
  transit?: Transit;
}

export function readRecord(folder: string): Promise<VmRecord | undefined> {
  return readJson(path.join(folder, VM_FILES.record));
}

export function writeRecord(folder: string, record: VmRecord): Promise<void> {
  return writeDurably(path.join(folder, VM_FILES.record), JSON.stringify(record, null, 2));
}
