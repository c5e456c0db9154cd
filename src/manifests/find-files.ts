// Decides which files of a tree are read as manifests. Whatever might hold one and cannot be read is an error.

import { API_VERSION } from "../resources/object.ts";
import { sameJson } from "../resources/same-json.ts";
import { besidesStart, IgnoreFiles, isIgnored, type Rules } from "./ignore-files.ts";
import { MENTIONS_IRONCORE } from "./ironcore/dialect.ts";
import type { Omissions } from "./kustomize/arrange.ts";
import { KUSTOMIZATION_NAMES, MISNAMED_KUSTOMIZATIONS, type Recipes } from "./kustomize/steps.ts";
import { IGNORE_HINT, MOST_FILES } from "./limits.ts";
import { fileError, type Rename } from "./place.ts";
import { resembles } from "./recognize.ts";
import { resolvePath } from "./resolve-path.ts";
import type { Entry, Tree } from "./tree.ts";

const MANIFEST_NAME = /\.(ya?ml|json)$/i;
/** The folders of Git and Terraform, Emacs's lock links, and the resource forks that macOS leaves beside files. */
const NEVER_MANIFESTS = /^\.(git$|terraform$|#|_)/;

const LIKE_KUSTOMIZATIONS = [...KUSTOMIZATION_NAMES, ...MISNAMED_KUSTOMIZATIONS];
const MISTYPED_EXTENSION = /\.([jy][a-z\d]{1,4})\s*$/i;

/** As `.ymal` and `.jsonc` are. An editor's backup, such as `.yaml~`, is not. */
function isNearlyManifestName(name: string): boolean {
  const extension = MISTYPED_EXTENSION.exec(name)?.[1];
  return ["yaml", "yml", "json"].some((word) => resembles(extension, word, 2));
}

/** An entry under the path it was reached by, which differs from its own below a link. */
interface Visit {
  entry: Entry;
  reachedAs: string;
  rules: Rules[];
}

/** What matters of a folder, by name. */
interface Sifted {
  /** All that it depends on, besides the folder. */
  basis: string[];
  entries: Array<[name: string, entry: Entry, isMisnamed: boolean]>;
}

/** A commit shares most of its folders with the one before, and those are not gone through again. */
const sifted = new WeakMap<object, Sifted>();

function sift(folder: ReadonlyMap<string, Entry>, prefix: string, rules: Rules[]): Sifted["entries"] {
  const basis = [prefix, ...rules.flatMap((each) => [each.prefix, each.text])];
  const known = sifted.get(folder);
  if (known && sameJson(known.basis, basis)) return known.entries;
  const entries: Sifted["entries"] = [];
  for (const [name, entry] of folder) {
    const isOtherFile = entry.type === "file" && !MANIFEST_NAME.test(name);
    if (NEVER_MANIFESTS.test(name) || (isOtherFile && !isNearlyManifestName(name))) continue;
    // A link may stand for a folder, so `vendor/` excludes a link of that name too.
    const isFile = entry.type === "file" || entry.type === "special";
    if (!isIgnored(rules, isFile ? prefix + name : `${prefix}${name}/`)) entries.push([name, entry, isOtherFile]);
  }
  sifted.set(folder, { basis, entries });
  return entries;
}

class Search {
  /** A file that links lead to is still one file, read once. */
  readonly files = new Map<string, Entry>();
  readonly errors: string[] = [];
  /** The folders that seem to have a kustomization. */
  readonly kustomized: string[] = [];
  start = "";
  readonly #tree: Tree;
  readonly #shown: Rename;
  readonly #ignoreFiles: IgnoreFiles;
  readonly #folders = new Set<string>();
  readonly #links: Visit[] = [];
  readonly #nearMisses: string[] = [];

  constructor(tree: Tree, shown: Rename) {
    this.#tree = tree;
    this.#shown = shown;
    this.#ignoreFiles = new IgnoreFiles(tree, shown, this.errors);
  }

  async run(startPath: string): Promise<void> {
    const start = await resolvePath(this.#tree, startPath);
    if (typeof start === "string") return this.#refuse(startPath, `the path ${start}`);
    if (start.type === "file") return void this.files.set(start.path, start);
    const rules = besidesStart(await this.#ignoreFiles.rulesAbove(start.path), start.path);
    this.start = start.path;
    await this.#visit({ entry: start, reachedAs: start.path, rules });
    // Links go last, so that a folder is read under its own path and rules where it can be.
    for (const link of this.#links) await this.#follow(link);
    if (this.files.size <= MOST_FILES) return this.#refuseMisnamed();
    this.files.clear();
    this.#refuse(startPath || ".", `holds over ${MOST_FILES} manifest files`);
  }

  /** For what a kustomization names, which may lie anywhere in the tree. */
  async excludes({ path, type }: Entry): Promise<boolean> {
    if (this.files.has(path)) return false;
    const isWithin = path.startsWith(`${this.start}/`);
    const rules = await this.#ignoreFiles.rulesAbove(path);
    return isIgnored(isWithin ? besidesStart(rules, this.start) : rules, type === "folder" ? `${path}/` : path);
  }

  async #refuseMisnamed(): Promise<void> {
    const suspects = this.#nearMisses.filter((file) => !this.files.has(file));
    for (const [index, content] of (await this.#tree.read(suspects)).entries()) {
      const text = Buffer.isBuffer(content) ? content.toString() : "";
      const mention = text.includes(API_VERSION) ? API_VERSION : MENTIONS_IRONCORE.test(text) && "IronCore's groups";
      if (!mention) continue;
      const cause = `mentions ${mention}, but its name does not end in .yaml, .yml or .json; rename it, or ${IGNORE_HINT}`;
      this.#refuse(suspects[index] as string, cause);
    }
  }

  #refuse(file: string, cause: string): void {
    this.errors.push(fileError(this.#shown(file), cause));
  }

  async #visit(visit: Visit): Promise<void> {
    const { entry, reachedAs } = visit;
    if (entry.type === "folder") await this.#visitFolder(visit);
    else if (entry.type === "link") this.#links.push(visit);
    else if (entry.type === "submodule") {
      this.#refuse(
        reachedAs,
        `is a submodule, which drover does not read; give it a Source of its own, or ${IGNORE_HINT}`,
      );
    } else if (!MANIFEST_NAME.test(reachedAs) && !MANIFEST_NAME.test(entry.path)) return;
    else if (entry.type === "file") this.files.set(entry.path, entry);
    else this.#refuse(reachedAs, `is not a regular file; ${IGNORE_HINT}`);
  }

  async #visitFolder({ entry: folder, reachedAs, rules: outerRules }: Visit): Promise<void> {
    if (this.#folders.has(folder.path)) return;
    this.#folders.add(folder.path);
    const prefix = reachedAs && `${reachedAs}/`;
    const rules = await this.#ignoreFiles.withRulesOf(folder.path, prefix, outerRules);
    const listing = await this.#tree.list(folder.path);
    if (LIKE_KUSTOMIZATIONS.some((name) => listing.has(name))) this.kustomized.push(folder.path);
    for (const [name, entry, isMisnamed] of sift(listing, prefix, rules)) {
      if (this.files.size > MOST_FILES) return;
      if (isMisnamed) this.#nearMisses.push(entry.path);
      else if (entry.type === "file") this.files.set(entry.path, entry);
      else await this.#visit({ entry, reachedAs: prefix + name, rules });
    }
  }

  async #follow(link: Visit): Promise<void> {
    const target = await resolvePath(this.#tree, link.entry.path);
    if (typeof target === "string") this.#refuse(link.reachedAs, `the symbolic link ${target}; ${IGNORE_HINT}`);
    else await this.#visit({ ...link, entry: target });
  }
}

/** The folder that is read, and whether it has a kustomization itself. */
export interface Start {
  folder: string;
  isBuilt: boolean;
}

export interface FoundFiles {
  start: Start;
  files: string[];
  /** One for each file. */
  entries: Entry[];
  errors: string[];
  /** These are there only if the tree has a kustomization. */
  recipes?: Recipes;
  /** The files that the recipes come from. */
  inputs?: string[];
  /** The folders that have one. */
  kustomized?: string[];
  omissions?: Omissions;
}

/** The manifest files at or below a path of the tree. */
export async function findFiles(tree: Tree, startPath: string, shown: Rename = (file) => file): Promise<FoundFiles> {
  const search = new Search(tree, shown);
  await search.run(startPath);
  const files = [...search.files.keys()];
  const start = { folder: search.start, isBuilt: false };
  if (search.kustomized.length === 0)
    return { start, files, entries: [...search.files.values()], errors: search.errors };
  const { arrange } = await import("./kustomize/arrange.ts");
  const { isBuilt, ...arranged } = await arrange(
    { tree, start: search.start, shown, isIgnored: (entry) => search.excludes(entry) },
    files,
    search.kustomized,
  );
  const entries: Entry[] = [];
  for (const file of arranged.files) entries.push(search.files.get(file) ?? ((await resolvePath(tree, file)) as Entry));
  return {
    ...arranged,
    start: { ...start, isBuilt },
    entries,
    kustomized: search.kustomized,
    errors: [...search.errors, ...arranged.errors],
  };
}
