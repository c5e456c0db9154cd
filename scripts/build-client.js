// Bundles the short commands into the script that bin/client-bundle.js runs, and has V8 compile it.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { CLIENT_BUNDLE, NOT_IN_CLIENT_BUNDLE } from "../bin/client-bundle.js";
import { build } from "./bundle.js";

export async function buildClient(shared) {
  const { outputFiles } = await build({
    ...shared,
    entryPoints: ["src/cli/main.ts"],
    format: "cjs",
    external: [...shared.external, ...Object.values(NOT_IN_CLIENT_BUNDLE).flat()],
    define: { "import.meta.url": "moduleUrl" },
    logOverride: { "empty-import-meta": "error" },
    write: false,
  });
  // A script that comes from a cache cannot import by itself.
  writeFileSync(CLIENT_BUNDLE, outputFiles[0].text.replace(/\bimport\("/g, 'importModule("'));
  execFileSync(process.execPath, ["scripts/warm-client.js", "validate", "-f", "templates/simulated"], {
    cwd: shared.absWorkingDir,
    stdio: "pipe",
  });
}
