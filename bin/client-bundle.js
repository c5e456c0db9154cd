// Short commands run from one script that V8 compiled during the build, which takes a third off their start.
// Node 20 keeps no such cache for modules. Another version of Node rejects the cache, and compiles the script as usual.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { Script } from "node:vm";

export const CLIENT_BUNDLE = path.join(import.meta.dirname, "../dist/client.cjs");
export const CODE_CACHE = `${CLIENT_BUNDLE}.cache`;

/** The commands that bring in a server's code, and the imports by which they do. */
export const NOT_IN_CLIENT_BUNDLE = {
  serve: ["./serve.ts"],
  agent: ["./agent.ts"],
  "stop-guests": ["./stop-guests.ts"],
  backup: ["./backup/take.ts", "./backup/restore.ts"],
};

/** Runs the command in `process.argv`. */
export function loadClientBundle({ isCached = true } = {}) {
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
