// Bundles the program into dist/. Chunks are split so that a command loads only what it runs.

import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { globSync } from "tinyglobby";
import { buildBindings } from "./build-bindings.js";
import { buildClient } from "./build-client.js";
import { buildLibrary } from "./build-library.js";
import { bundleStandalone } from "./build-provider.js";
import { buildWeb } from "./build-web.js";
import { build, writeNotices } from "./bundle.js";
import { steadySpread } from "./steady-spread.js";

const root = path.join(import.meta.dirname, "..");
const workers = globSync("{src,sync}/**/*.worker.ts", { cwd: root });

const shared = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node20",
  // These find files of their own at run time.
  external: ["better-sqlite3", "tinypool"],
  plugins: [steadySpread],
  logLevel: "warning",
};

rmSync(path.join(root, "dist"), { recursive: true, force: true });
await build({
  ...shared,
  entryPoints: [
    { in: "src/cli/main.ts", out: "main" },
    ...workers.map((file) => ({ in: file, out: path.basename(file, ".ts") })),
  ],
  outdir: "dist",
  splitting: true,
  format: "esm",
  sourcemap: "linked",
  // Bundled CommonJS libraries still call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
});
await Promise.all([
  buildClient(shared),
  buildLibrary(root),
  bundleStandalone(root, "provider/main.ts", "dist/provider.cjs"),
  buildBindings(root),
  buildWeb(root),
]);
writeNotices(path.join(root, "dist/THIRD-PARTY-NOTICES.txt"));
writeFileSync(
  path.join(root, "dist/manifest.schema.json"),
  execFileSync(process.execPath, [path.join(root, "bin/drover.js"), "schema"]),
);
