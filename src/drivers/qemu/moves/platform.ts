// What a guest would find on this host, as far as a move depends on it.

import { hash } from "node:crypto";
import fs from "node:fs/promises";
import type { Platform } from "../../../resources/vm.ts";
import type { Accelerator } from "../host.ts";
import { QEMU, run } from "../programs.ts";

/** More would share the same disk and link, and each guest would spend longer in transit. */
const MOST_COPIES = 2;

/** Tries no guest, since that would slow every start. The receiver of a move checks the accelerator again. */
export async function describePlatform(accelerator: Accelerator | "auto"): Promise<Platform> {
  const [help, cpuInfo] = await Promise.all([run(QEMU, ["-machine", "help"]), fs.readFile("/proc/cpuinfo", "utf8")]);
  const machineTypes = help.match(/^pc-\S+/gm) ?? [];
  const cpu = ["model name", "flags"].map((name) => new RegExp(`^${name}\\s*:(.*)`, "m").exec(cpuInfo)?.[1]).join();
  const hasDevice = await fs.access("/dev/kvm", fs.constants.R_OK | fs.constants.W_OK).then(
    () => true,
    () => false,
  );
  const usesKvm = accelerator === "auto" ? hasDevice && /\b(vmx|svm)\b/.test(cpu) : accelerator === "kvm";
  // Under KVM a guest sees the host's own CPU. Emulated, it sees all that this release of QEMU can do.
  const processor = `${usesKvm ? "kvm" : "tcg"}-${hash("sha256", usesKvm ? cpu : machineTypes.join()).slice(0, 12)}`;
  return { processor, machineTypes, mostCopies: MOST_COPIES };
}
