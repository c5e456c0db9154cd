// What this host's QEMU can do. Each answer is sought on first use, so that none slows the server's start.

import fs from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { MIB } from "../../resources/quantity.ts";
import type { Hardware, HostCapacity } from "../../resources/vm.ts";
import { type Log, messageOf } from "../../runtime/log.ts";
import { readJson, unlessMissing } from "./files.ts";
import { QEMU, QEMU_IMG, run } from "./programs.ts";

export type Accelerator = "kvm" | "tcg";

const CPU_MODELS = { kvm: "host", tcg: "max" };
const FIRMWARE_FOLDERS = ["/etc/qemu/firmware", "/usr/share/qemu/firmware"];

/** The part of QEMU's firmware descriptor (docs/interop/firmware.json) that choosing needs. */
interface FirmwareDescriptor {
  "interface-types": string[];
  mapping: Partial<Record<"executable" | "nvram-template", { filename: string; format: string }>>;
  targets: Array<{ architecture: string; machines: string[] }>;
  features: string[];
}

/** Rejects, with the reason, unless guests make progress under KVM. */
export async function checkKvm(): Promise<void> {
  // Some sandboxes offer a /dev/kvm that takes a guest and never runs it. They lack these flags.
  if (!/\b(vmx|svm)\b/.test(await fs.readFile("/proc/cpuinfo", "utf8"))) throw new Error("the CPU has no vmx or svm");
  await fs.access("/dev/kvm", fs.constants.R_OK | fs.constants.W_OK);
  // The firmware finds nothing to boot and resets the machine, which ends QEMU.
  const bootNothing =
    "-accel kvm -cpu host -nodefaults -no-user-config -display none -no-reboot -boot reboot-timeout=0";
  await run(QEMU, bootNothing.split(" "), 15_000);
}

async function newestMachineType(): Promise<string> {
  const type = /^pc\s.*\(alias of (\S+)\)/m.exec(await run(QEMU, ["-machine", "help"]))?.[1];
  if (!type) throw new Error(`${QEMU} does not offer the machine type pc`);
  return type;
}

/** Rejects, with the reason, unless guests can run here. Resolves to the newest machine type. */
export async function checkQemu(): Promise<string> {
  if (process.platform !== "linux") throw new Error("QEMU pools need a Linux host; use a simulated pool here");
  const [machineType] = await Promise.all([newestMachineType(), run(QEMU_IMG, ["--version"])]);
  return machineType;
}

export class Host {
  readonly #log: Log;
  #accelerator: Accelerator | Promise<Accelerator> | undefined;
  /** As of the last look at the capacity. An upgraded QEMU still offers it. */
  #machineType: string | undefined;

  constructor(log: Log, accelerator: Accelerator | "auto") {
    this.#log = log;
    this.#accelerator = accelerator === "auto" ? undefined : accelerator;
  }

  async capacity(): Promise<HostCapacity> {
    this.#machineType = await checkQemu();
    const memoryBytes = Math.min(os.totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
    return { cpus: os.availableParallelism(), memoryBytes: Math.floor(memoryBytes / MIB) * MIB };
  }

  /** Keeps what was chosen before, except that a CPU model goes with its accelerator. */
  async hardware(before?: Hardware): Promise<Hardware> {
    this.#accelerator ??= checkKvm().then(
      () => "kvm" as const,
      (error) => {
        this.#log.warn({ cause: messageOf(error) }, "KVM does not work here, so guests are emulated and slow");
        return "tcg" as const;
      },
    );
    const accelerator = await this.#accelerator;
    if (before?.accelerator === accelerator) return before;
    const machineType = before?.machineType ?? this.#machineType ?? (await newestMachineType());
    return { machineType, cpuModel: CPU_MODELS[accelerator], accelerator, slots: before?.slots ?? {} };
  }
}

/** The UEFI code without Secure Boot that the distribution ranks first, and the template for its variables. */
export async function findUefi(): Promise<{ code: string; variables: string }> {
  for (const folder of FIRMWARE_FOLDERS) {
    const names = (await unlessMissing(fs.readdir(folder))) ?? [];
    for (const name of names.filter((file) => file.endsWith(".json")).sort()) {
      const found = await readJson<FirmwareDescriptor>(path.join(folder, name)).catch(() => undefined);
      if (!found?.["interface-types"].includes("uefi") || found.features.includes("requires-smm")) continue;
      const { executable, "nvram-template": template } = found.mapping;
      const fits = found.targets.some(
        ({ architecture, machines }) => architecture === "x86_64" && machines.includes("pc-i440fx-*"),
      );
      if (fits && executable?.format === "raw" && template?.format === "raw") {
        return { code: executable.filename, variables: template.filename };
      }
    }
  }
  throw new Error("no UEFI firmware was found: install OVMF (on Debian and Ubuntu: apt-get install ovmf)");
}
