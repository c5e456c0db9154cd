// Builds the typed client, which the package exports as drover/client.
import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import { build } from "./bundle.js";

const ENTRY = "src/client/index.ts";

/** `npm run typecheck` checks the source, so this only writes its types down. */
const DECLARATIONS =
  "--ignoreConfig --module nodenext --target es2023 --types node --strict --noCheck --declaration --emitDeclarationOnly";

export async function buildLibrary(root) {
  const tsc = path.join(root, "node_modules/.bin/tsc");
  const places = ["--rootDir", "src", "--outDir", "dist/library/types", ENTRY];
  await Promise.all([
    promisify(execFile)(tsc, [...DECLARATIONS.split(" "), ...places], { cwd: root }),
    build({
      absWorkingDir: root,
      entryPoints: [ENTRY],
      outfile: "dist/library/client.js",
      bundle: true,
      format: "esm",
      platform: "node",
      target: "node20",
      // The kinds are zod schemas, and their types are zod's.
      external: ["zod"],
      logLevel: "warning",
    }),
  ]);
}
