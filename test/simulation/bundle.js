// Bundles the simulation with the product's source. The product has no switch for any of this.
import { readFile } from "node:fs/promises";
import path from "node:path";
import { build } from "esbuild";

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

function planting({ name, file, replace, by }) {
  return {
    name: "planted-bug",
    async setup({ onLoad }) {
      const target = path.join(root, file);
      const parts = (await readFile(target, "utf8")).split(replace);
      if (parts.length !== 2)
        throw new Error(`cannot plant "${name}": ${file} must have this text once; update planted-bugs.js\n${replace}`);
      onLoad({ filter: new RegExp(`${file}$`) }, () => ({ contents: parts.join(by), loader: "ts" }));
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
    plugins: [fakeRepository, ...(bug ? [planting(bug)] : [])],
    logLevel: "silent",
  });
}
