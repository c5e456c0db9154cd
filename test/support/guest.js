import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

// Benchmarks load this file too, and they cannot import TypeScript.
const packageFile = (name) => path.join(import.meta.dirname, "../..", name);

/** The spec of an Image that boots the tiny guest, given `tinyGuestFolder()` as the images folder. */
export const TINY_GUEST = { kernel: "vmlinuz", initrd: "initrd.gz", cmdline: "console=ttyS0 quiet panic=-1" };

/** The folder that holds the tiny guest's vmlinuz and initrd.gz, which are built on first use. */
export function tinyGuestFolder() {
  const folder = packageFile(".cache/tiny-guest");
  execFileSync(process.execPath, [packageFile("scripts/tiny-guest.js"), folder], { stdio: "inherit" });
  return folder;
}

/** The QEMU processes that have their files under a folder. */
export function guestProcesses(folder) {
  return fs.readdirSync("/proc").flatMap((pid) => {
    try {
      const args = fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      const isOurs = args[0].includes("qemu-system") && args[args.indexOf("-pidfile") + 1].startsWith(`${folder}/`);
      return isOurs ? [{ pid: Number(pid), args, name: args[args.indexOf("-name") + 1].split("/")[1] }] : [];
    } catch {
      return [];
    }
  });
}
