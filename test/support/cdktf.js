// The command-line tools of cdktf and cdktn are too large for the project's own install, so tests fetch them here.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { packageFile } from "../../src/runtime/package-file.ts";
import { mustRun } from "./terraform.js";

/** Makes these packages visible to every project below `folder`. Each set of versions is installed once. */
export async function providePackages(folder, devDependencies, env = process.env) {
  const manifest = JSON.stringify({ private: true, devDependencies });
  const cache = packageFile(`.cache/npm-tools/${createHash("sha256").update(manifest).digest("hex").slice(0, 16)}`);
  const done = path.join(cache, "installed");
  if (!existsSync(done)) {
    mkdirSync(cache, { recursive: true });
    writeFileSync(path.join(cache, "package.json"), manifest);
    await mustRun("npm", ["install", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], {
      cwd: cache,
      env,
    });
    writeFileSync(done, "");
  }
  symlinkSync(path.join(cache, "node_modules"), path.join(folder, "node_modules"));
}

/** Keeps the tools from calling home. */
export const CDKTF_ENV = { DISABLE_VERSION_CHECK: "1", NO_COLOR: "1", CI: "1", npm_config_offline: "true" };
