// Fails if a folder imports from one that the architecture does not allow it. Types count too.
import { readFileSync } from "node:fs";
import path from "node:path";
import { globSync } from "tinyglobby";

const OPEN_TO_ALL = ["src/runtime", "src/resources"];
const MAY_IMPORT = {
  "src/runtime": [],
  "src/resources": [],
  "src/store": [],
  "src/scheduler": [],
  "src/manifests": [],
  "src/drivers": [],
  "src/client": [],
  "src/reconcile": ["src/store", "src/scheduler"],
  "src/apply": ["src/store", "src/reconcile"],
  "src/agent": ["src/drivers"],
  sync: ["src/store", "src/manifests", "src/apply"],
  "src/api": ["src/store", "src/manifests", "src/reconcile", "src/apply", "sync"],
  "src/web": ["src/client"],
  provider: ["src/client"],
  "src/cli": "any",
};

const root = path.resolve(process.argv[2] ?? ".");
const folderOf = (file) => Object.keys(MAY_IMPORT).find((folder) => file.startsWith(`${folder}/`));

function isAllowed(from, to) {
  if (from === to || MAY_IMPORT[from] === "any") return true;
  return MAY_IMPORT[from].includes(to) || (from !== "src/runtime" && OPEN_TO_ALL.includes(to));
}

function faultsIn(file) {
  const from = folderOf(file);
  if (!from) return [`${file}: its folder has no place in scripts/check-imports.js`];
  const imports = readFileSync(path.join(root, file), "utf8").matchAll(
    /\b(?:from|import|require)\s*\(?\s*"(\.[^"]+\.tsx?)"/g,
  );
  return [...imports]
    .map(([, specifier]) => path.posix.join(path.posix.dirname(file), specifier))
    .filter((target) => !isAllowed(from, folderOf(target)))
    .map((target) => `${file}: ${from} may not import ${target}`);
}

const faults = globSync("{src,sync,provider}/**/*.{ts,tsx}", { cwd: root }).flatMap(faultsIn);
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
