// Short commands run from one script that V8 compiled during the build, which takes a third off their start.
// Node 20 keeps no such cache for modules. Any Node but the one that built it compiles the script as usual.
import { existsSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { Script } from "node:vm";

export const CLIENT_BUNDLE = path.join(import.meta.dirname, "../dist/client.cjs");
/** V8 checks little more than its version, and a package travels to other processors and other builds of Node. */
export const CODE_CACHE = `${CLIENT_BUNDLE}.${process.version}-${process.arch}-${statSync(process.execPath).size}.cache`;

/** The commands that bring in a server's code, and the imports by which they do. */
export const NOT_IN_CLIENT_BUNDLE = {
  serve: ["./serve.ts"],
  agent: ["./agent.ts"],
  "stop-guests": ["./stop-guests.ts"],
  doctor: ["../doctor/doctor.ts"],
  backup: ["../backup/take.ts", "../backup/restore.ts"],
  kubeconfig: ["../commands/kubeconfig.ts"],
};

/** Runs the command in `process.argv`. */
export function loadClientBundle({ isCached = existsSync(CODE_CACHE) } = {}) {
  const script = new Script(
    `(function (module, require, moduleUrl, importModule) {${readFileSync(CLIENT_BUNDLE, "utf8")}\n})`,
    {
      filename: CLIENT_BUNDLE,
      cachedData: isCached ? readFileSync(CODE_CACHE) : undefined,
    },
  );
  const module = {};
  script.runInThisContext()(module, createRequire(import.meta.url), import.meta.url, (name) => import(name));
  return { script, exports: module.exports };
}
