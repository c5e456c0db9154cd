// What the QEMU driver needs, by the checks that the driver itself makes.
import { checkTun, hasNetAdmin } from "../../drivers/qemu/fabric/iproute.ts";
import { checkKvm, checkQemu, findUefi } from "../../drivers/qemu/host.ts";
import { QEMU } from "../../drivers/qemu/programs.ts";
import type { Check } from "./check.ts";
import { installing, versionOf } from "./programs.ts";

const WIDER_NETWORKS = "Networks that span hosts or use a bridge";

function kvmRemedy({ code, cause }: NodeJS.ErrnoException): string {
  if (code === "EACCES") return 'sudo usermod -aG kvm "$USER", then log in again';
  if (code === "ENOENT") return "sudo modprobe kvm_intel, or kvm_amd; in a container, pass /dev/kvm in";
  if ((cause as NodeJS.ErrnoException | undefined)?.code === "ENOENT") return "install QEMU first";
  return "turn virtualization on in the firmware, or nested virtualization if this host is itself a guest";
}

export const GUEST_CHECKS: Check[] = [
  {
    name: "qemu",
    isRequired: true,
    neededFor: "real guests",
    async look() {
      const version = await versionOf(QEMU);
      await checkQemu();
      return version;
    },
    remedy: () => `${installing("qemu-system-x86 qemu-utils")}; for simulated pools only, pass --driver simulated`,
  },
  {
    name: "kvm",
    isRequired: false,
    neededFor: "guests at full speed, in place of emulated ones",
    look: () => checkKvm().then(() => "a trial guest ran"),
    remedy: kvmRemedy,
  },
  {
    name: "uefi",
    isRequired: false,
    neededFor: "Images with firmware: UEFI",
    look: async () => (await findUefi()).code,
    remedy: () => installing("ovmf"),
  },
  {
    name: "iproute2",
    isRequired: false,
    neededFor: WIDER_NETWORKS,
    look: () => versionOf("ip", "-Version"),
    remedy: () => installing("iproute2"),
  },
  {
    name: "net-admin",
    isRequired: false,
    neededFor: WIDER_NETWORKS,
    async look() {
      if (!(await hasNetAdmin())) throw new Error("the programs that drover starts would lack CAP_NET_ADMIN");
      return "CAP_NET_ADMIN is held";
    },
    remedy: () => "run drover as root, or under systemd with AmbientCapabilities=CAP_NET_ADMIN",
  },
  {
    name: "tun",
    isRequired: false,
    neededFor: WIDER_NETWORKS,
    look: () => checkTun().then(() => "/dev/net/tun can be opened"),
    remedy: ({ code }) =>
      code === "EACCES"
        ? "sudo chmod 666 /dev/net/tun, as most systems have it"
        : "sudo modprobe tun; in a container, pass /dev/net/tun in",
  },
];
