// Bundles the simulation with the product's source. The product has no switch for any of this.
import { readFile } from "node:fs/promises";
import path from "node:path";
import { build } from "esbuild";
import { DOUBLE_CHECKS } from "./double-checks.js";

const root = path.join(import.meta.dirname, "../..");

/** Takes git and the file system away from sync/. */
const fakeRepository = {
  name: "fake-repository",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /\/(git-origin|archive)\.ts$/ }, ({ importer }) =>
      importer.endsWith("sync/follower.ts")
        ? { path: path.join(import.meta.dirname, "world/repository.js") }
        : undefined,
    );
    onResolve({ filter: /^node:fs\/promises$/ }, ({ importer }) =>
      importer.endsWith("sync/engine.ts") ? { path: "files", namespace: "fake" } : undefined,
    );
    onLoad({ filter: /./, namespace: "fake" }, () => ({ contents: "export async function rm() {}" }));
  },
};

function patching(patches) {
  return {
    name: "patches",
    async setup({ onLoad }) {
      const patched = new Map();
      for (const { name, file, replace, by } of patches) {
        const parts = (patched.get(file) ?? (await readFile(path.join(root, file), "utf8"))).split(replace);
        if (parts.length !== 2) throw new Error(`update the patch "${name}": ${file} must have this once\n${replace}`);
        patched.set(file, parts.join(by));
      }
      for (const [file, contents] of patched)
        onLoad({ filter: new RegExp(`${file}$`) }, () => ({ contents, loader: "ts" }));
    },
  };
}

/** Writes a module that exports `runSeed`. */
export async function bundle(outfile, bug) {
  await build({
    absWorkingDir: root,
    entryPoints: ["test/simulation/run.js"],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    target: "node20",
    external: ["better-sqlite3", "tinypool", "chokidar", "age-encryption", "pg"],
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
    },
    plugins: [fakeRepository, patching(DOUBLE_CHECKS.concat(bug ?? []))],
    logLevel: "silent",
  });
}
