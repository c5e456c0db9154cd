// Bundles the program into dist/. Chunks are split so that a command loads only what it runs.

import { rmSync } from "node:fs";
import path from "node:path";
import { build } from "esbuild";
import { globSync } from "tinyglobby";
import { buildBindings } from "./build-bindings.js";
import { bundleStandalone } from "./build-provider.js";
import { steadySpread } from "./steady-spread.js";

const root = path.join(import.meta.dirname, "..");
const workers = globSync("{src,sync}/**/*.worker.ts", { cwd: root });

rmSync(path.join(root, "dist"), { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: [
    { in: "src/cli/main.ts", out: "main" },
    ...workers.map((file) => ({ in: file, out: path.basename(file, ".ts") })),
  ],
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  sourcemap: "linked",
  // These find files of their own at run time.
  external: ["better-sqlite3", "tinypool"],
  // Bundled CommonJS libraries still call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  plugins: [steadySpread],
  logLevel: "warning",
});
await Promise.all([bundleStandalone(root, "provider/main.ts", "dist/provider.cjs"), buildBindings(root)]);
