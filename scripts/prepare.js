// npm runs this after installing a checkout's packages, before packing, and in its own clone of a Git URL.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const { npm_config_global, npm_config_install_links, npm_execpath, _PACOTE_NO_PREPARE_ } = process.env;

// npm passes --global on to the install that it runs in its clone. That one then brings no build tools, and unless it
// is told to copy, it leaves a link to the clone, which is about to be deleted.
if (_PACOTE_NO_PREPARE_ && npm_config_global === "true" && !existsSync("node_modules/esbuild")) {
  if (npm_config_install_links !== "true") {
    console.error("From a Git URL, npm installs globally only with: npm install --global --install-links URL");
    process.exit(1);
  }
  const here = ["--global=false", "--prefix", process.cwd()];
  execFileSync(process.execPath, [npm_execpath, "ci", ...here, "--include=dev", "--ignore-scripts"], {
    stdio: "inherit",
  });
}
await import("./build.js");
