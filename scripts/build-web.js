// Bundles the dashboard into dist/web. Each name but the page's has a hash, so a browser may keep the file for good.
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { build } from "./bundle.js";

export async function buildWeb(root) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: { app: "src/web/main.tsx", style: "src/web/styles/all.css", icon: "src/web/icon.svg" },
    entryNames: "[name]-[hash]",
    outdir: "dist/web",
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: "es2023",
    loader: { ".woff2": "file", ".svg": "copy" },
    logLevel: "warning",
  });
  const names = Object.keys(metafile.outputs).map((file) => path.basename(file));
  const built = (_, entry) => `ui/files/${names.find((name) => name.startsWith(`${entry}-`))}`;
  const page = readFileSync(path.join(root, "src/web/index.html"), "utf8").replace(/built:(\w+)/g, built);
  writeFileSync(path.join(root, "dist/web/index.html"), page);
}
