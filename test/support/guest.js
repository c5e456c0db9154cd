import { execFileSync } from "node:child_process";
import { packageFile } from "../../src/runtime/package-file.ts";

/** The spec of an Image that boots the tiny guest, given `tinyGuestFolder()` as the images folder. */
export const TINY_GUEST = { kernel: "vmlinuz", initrd: "initrd.gz", cmdline: "console=ttyS0 quiet panic=-1" };

/** The folder that holds the tiny guest's vmlinuz and initrd.gz, which are built on first use. */
export function tinyGuestFolder() {
  const folder = packageFile(".cache/tiny-guest");
  execFileSync(process.execPath, [packageFile("scripts/tiny-guest.js"), folder], { stdio: "inherit" });
  return folder;
}
