// Builds a Linux guest that boots in seconds, from Debian's kernel and BusyBox. Needs apt-get and cpio, and no root.
// Usage: node scripts/tiny-guest.js FOLDER. Boot its vmlinuz and initrd.gz with `console=ttyS0 quiet panic=-1`.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { run, unpack } from "./apt.js";

const SCRIPT = fileURLToPath(import.meta.url);
const INIT = path.join(path.dirname(SCRIPT), "tiny-guest-init.sh");
const CACHE = path.join(path.dirname(SCRIPT), "../.cache/tiny-guest");
const OUTPUTS = ["vmlinuz", "initrd.gz"];
const MODULES = /\/(virtio\w*|(net_)?failover|button|evdev|v?fat|nls_(cp437|ascii|utf8)|qemu_fw_cfg)\.ko(\.xz)?$/;
const FOR_AMD64 = { "APT::Architecture": "amd64", "APT::Architectures": "amd64" };

const filesIn = (folder) => fs.readdirSync(folder, { recursive: true });

function download(work, aptOptions) {
  const depends = run(work, "apt-cache", [...aptOptions, "depends", "linux-image-cloud-amd64"]).toString();
  const kernel = /Depends: (linux-image\S+)/.exec(depends)?.[1];
  if (!kernel)
    throw new Error("apt knows no linux-image-cloud-amd64; set APT_CONFIG to a file that names Debian's sources");
  run(work, "apt-get", [...aptOptions, "download", kernel, "busybox-static"]);
}

function build(work) {
  unpack(work, "packages", (options) => download(work, options), FOR_AMD64);
  const root = path.join(work, "root");
  for (const file of filesIn(path.join(work, "packages"))) {
    const copyTo = (target) => fs.cpSync(path.join(work, "packages", file), target);
    const inGuest = path.join(root, file.replace(/^usr\//, ""));
    if (file.startsWith("boot/vmlinuz-")) copyTo(path.join(work, "vmlinuz"));
    if (file.endsWith("bin/busybox") || MODULES.test(file)) copyTo(inGuest);
    if (MODULES.test(file) && file.endsWith(".xz")) run(work, "xz", ["-d", inGuest]);
  }
  fs.copyFileSync(INIT, path.join(root, "init"));
  fs.chmodSync(path.join(root, "init"), 0o755);
  const archive = run(root, "cpio", ["-o", "-H", "newc", "-R", "0:0"], filesIn(root).sort().join("\n"));
  fs.writeFileSync(path.join(work, "initrd.gz"), gzipSync(archive));
}

function refreshCache() {
  const version = createHash("sha256").update(fs.readFileSync(SCRIPT)).update(fs.readFileSync(INIT)).digest("hex");
  const stamp = path.join(CACHE, "version");
  const isWhole = [...OUTPUTS, "version"].every((name) => fs.existsSync(path.join(CACHE, name)));
  if (isWhole && fs.readFileSync(stamp, "utf8") === version) return;
  fs.mkdirSync(CACHE, { recursive: true });
  const work = fs.mkdtempSync(`${CACHE}-`);
  try {
    build(work);
    for (const name of OUTPUTS) fs.renameSync(path.join(work, name), path.join(CACHE, name));
    fs.writeFileSync(stamp, version);
  } finally {
    fs.rmSync(work, { recursive: true });
  }
}

try {
  const folder = process.argv[2];
  if (!folder) throw new Error("usage: node scripts/tiny-guest.js FOLDER");
  refreshCache();
  fs.mkdirSync(folder, { recursive: true });
  for (const name of OUTPUTS) {
    const [built, wanted] = [path.join(CACHE, name), path.join(folder, name)];
    if (!fs.existsSync(wanted) || !fs.readFileSync(wanted).equals(fs.readFileSync(built)))
      fs.copyFileSync(built, wanted);
  }
} catch (error) {
  console.error(`Cannot build the tiny guest: ${error.message}`);
  process.exitCode = 1;
}
