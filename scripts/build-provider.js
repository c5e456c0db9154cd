// Bundles the Terraform provider into one file that needs only Node, so that it can be copied into a mirror.
import { readFileSync } from "node:fs";
import { build } from "./bundle.js";

/** What the source loads late with createRequire is bundled too, and still evaluated only on first use. */
const bundleLateImports = {
  name: "bundle-late-imports",
  setup(bundler) {
    bundler.onLoad({ filter: /src\/resources\/.*\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replaceAll("createRequire(import.meta.url)(", "require("),
      loader: "ts",
    }));
  },
};

export function bundleStandalone(root, entry, outfile) {
  return build({
    absWorkingDir: root,
    entryPoints: [entry],
    outfile,
    bundle: true,
    format: "cjs",
    platform: "node",
    target: "node20",
    // Terraform starts the provider several times a command, and each start parses the whole file.
    minifyWhitespace: true,
    minifySyntax: true,
    plugins: [bundleLateImports],
    logOverride: { "empty-import-meta": "error" },
    logLevel: "warning",
  });
}
