import { execFileSync } from "node:child_process";

// Worker threads and spawned commands run from dist/, so it must match the source under test.
export function setup() {
  execFileSync(process.execPath, ["scripts/build.js"], { stdio: "inherit" });
}
