// Gets packages from the system's own apt sources and unpacks them into a folder, without root.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

export const run = (cwd, program, args, input) =>
  execFileSync(program, args, { cwd, input, stdio: "pipe", maxBuffer: 1e8 });

const asOptions = (settings) => Object.entries(settings).flatMap(([name, value]) => ["-o", `${name}=${value}`]);

/**
 * `download` gets apt's options, and leaves .deb files in `work`. If the system's lists are missing or stale, which
 * only root could change, it is tried again on lists of its own.
 */
export function unpack(work, target, download, settings = {}) {
  const options = asOptions({ "Dir::Cache": work, "Dir::Cache::Archives": work, "Debug::NoLocking": 1, ...settings });
  fs.mkdirSync(path.join(work, "partial"), { recursive: true });
  try {
    download(options);
  } catch {
    fs.mkdirSync(path.join(work, "lists/partial"), { recursive: true });
    options.push(...asOptions({ "Dir::State::Lists": path.join(work, "lists") }));
    // One unreachable repository fails the update, yet the others may have all that is needed.
    run(work, "sh", ["-c", 'apt-get "$@" update || true', "sh", ...options]);
    download(options);
  }
  for (const file of fs.readdirSync(work).filter((name) => name.endsWith(".deb"))) {
    run(work, "dpkg-deb", ["-x", file, target]);
  }
}
