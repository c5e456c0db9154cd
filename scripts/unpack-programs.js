// Unpacks system packages, with the libraries that this system lacks, for a user who cannot install them.
// Usage: node scripts/unpack-programs.js FOLDER PACKAGE:PROGRAM... Each program can then be run from FOLDER/bin.
import fs from "node:fs";
import path from "node:path";
import { run, unpack } from "./apt.js";

const folder = path.resolve(process.argv[2]);
const entries = process.argv.slice(3).map((entry) => entry.split(":"));
const [work, root, bin] = ["downloads", "root", "bin"].map((name) => path.join(folder, name));

function launcher(program) {
  const triplet = `${run(work, "uname", ["-m"]).toString().trim()}-linux-gnu`;
  const place = ["usr/bin", "bin"].find((each) => fs.existsSync(path.join(root, each, program)));
  return `#!/bin/sh
root=\${0%/*}/../root
LD_LIBRARY_PATH=$root/usr/lib/${triplet}:$root/lib/${triplet}:$root/usr/lib exec "$root/${place}/${program}" "$@"
`;
}

try {
  const install = ["install", "--yes", "--download-only", "--reinstall", "--no-install-recommends"];
  unpack(work, root, (options) => run(work, "apt-get", [...options, ...install, ...entries.map(([name]) => name)]));
  fs.mkdirSync(bin, { recursive: true });
  for (const [, program] of entries) {
    fs.writeFileSync(path.join(bin, program), launcher(program), { mode: 0o755 });
    run(work, path.join(bin, program), ["--version"]);
  }
  fs.rmSync(work, { recursive: true });
} catch (error) {
  console.error(`They cannot be unpacked: ${error.stderr?.toString().trim() || error.message}`);
  fs.rmSync(folder, { recursive: true, force: true });
  process.exitCode = 1;
}
