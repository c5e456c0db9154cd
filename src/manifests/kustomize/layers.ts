// Follows a kustomization down through its bases, to the files and the steps that each goes through.
import path from "node:path";
import { quoted } from "../../resources/manifest.ts";
import type { Recipe } from "../../resources/recipe.ts";
import { errorAt, fileError, printable } from "../place.ts";
import { resolvePath } from "../resolve-path.ts";
import { type Section, sectionsOf } from "../sections.ts";
import type { Content, Entry, Tree } from "../tree.ts";
import { Finder, type Group } from "./contents.ts";
import { type Kustomization, type Mention, type PatchEntry, readKustomization } from "./kustomization.ts";
import { patchSteps } from "./patches.ts";
import { Shelf } from "./shelf.ts";
import { KUSTOMIZATION_NAMES, MISNAMED_KUSTOMIZATIONS } from "./steps.ts";

const MOST_GROUPS = 10_000;
const MOST_STEPS = 10_000_000;
const TOO_MANY_STEPS = `patches and other changes, counted once for each base that they reach, number over ${MOST_STEPS}`;
const MOST_REFUSALS = 20;
const DEEPEST_BASE = 32;
const REMOTE = /^(\w+:\/\/|git@|git::|github\.com\/)/;

export interface Surroundings {
  tree: Tree;
  /** The folder that is read. */
  start: string;
  shown(file: string): string;
  isIgnored(entry: Entry): Promise<boolean>;
}

/** One kustomization. Its bases are layers of their own. */
export interface Layer {
  folder: string;
  file: string;
  isComponent: boolean;
  bases: Layer[];
  /** The resource files that it lists itself, and its patch files. */
  files: string[];
  patchFiles: string[];
  /** Its own files and those of its bases, each with all its steps up to here. */
  groups: Group[];
  errors: string[];
  refusals: string[];
}

export function folderOf(file: string): string {
  return file.slice(0, Math.max(file.lastIndexOf("/"), 0));
}

/** The layer and all below it, each once. */
export function layersIn(layer: Layer, found: Set<Layer> = new Set()): Set<Layer> {
  if (!found.has(layer)) for (const base of (found.add(layer) && layer).bases) layersIn(base, found);
  return found;
}

export class Layers {
  readonly shelf: Shelf;
  readonly #around: Surroundings;
  readonly #known = new Map<string, Layer | undefined>();
  readonly #open = new Set<string>();
  #stepsLeft = MOST_STEPS;

  constructor(around: Surroundings) {
    this.#around = around;
    this.shelf = new Shelf(around.tree);
  }

  /** Undefined if the folder has no kustomization. One call at a time. */
  async at(folder: string): Promise<Layer | undefined> {
    if (!this.#known.has(folder)) {
      this.#open.add(folder);
      this.#known.set(folder, await this.#load(folder));
      this.#open.delete(folder);
    }
    return this.#known.get(folder);
  }

  async #load(folder: string): Promise<Layer | undefined> {
    const { tree, shown, isIgnored } = this.#around;
    const listing = await tree.list(folder);
    const among = (names: string[]): Entry[] =>
      names.flatMap((name) => listing.get(name) ?? []).filter(({ type }) => type !== "folder");
    const [rightlyNamed, twin] = among(KUSTOMIZATION_NAMES);
    const named = rightlyNamed ?? among(MISNAMED_KUSTOMIZATIONS)[0];
    const entry = named && !(await isIgnored(named)) && (await resolvePath(tree, named.path));
    if (typeof entry !== "object" || entry.type !== "file") return undefined;
    const file = entry.path;
    const read = (_: string, content: Content): Kustomization | string | undefined =>
      Buffer.isBuffer(content) ? readKustomization(shown(file), content) : fileError(shown(file), content.refusal);
    const [written] = await this.shelf.derive([file], () => `kustomization ${shown(file)}`, read);
    if (!written) return undefined;
    const layer: Layer = {
      folder,
      file,
      isComponent: false,
      bases: [],
      files: [],
      patchFiles: [],
      groups: [],
      errors: [],
      refusals: [],
    };
    if (twin) layer.errors.push(fileError(shown(twin.path), "the folder has another kustomization; keep one"));
    if (!rightlyNamed) layer.refusals.push(fileError(shown(file), "must be named kustomization.yaml"));
    if (typeof written === "string") layer.errors.push(written);
    else await this.#fill(layer, written);
    return layer;
  }

  async #fill(
    layer: Layer,
    { resources, components, isComponent, steps: entries, errors, refusals }: Kustomization,
  ): Promise<void> {
    Object.assign(layer, {
      isComponent,
      errors: layer.errors.concat(errors),
      refusals: layer.refusals.concat(refusals),
    });
    for (const mention of resources) await this.#add(layer, mention);
    const bases = [...layer.bases];
    for (const mention of components) await this.#add(layer, mention);
    if (bases.reduce((sum, { groups }) => sum + groups.length, 1) > MOST_GROUPS)
      return void layer.errors.push(
        fileError(this.#around.shown(layer.file), `takes in its bases over ${MOST_GROUPS} times`),
      );
    const below = [{ files: layer.files, steps: [] }, ...bases.flatMap(({ groups }) => groups)];
    const patchFiles = entries.flatMap((entry) =>
      "source" in entry && "path" in entry.source ? entry.source.path : [],
    );
    for (const written of patchFiles) {
      const found = await resolvePath(this.#around.tree, `${layer.folder}/${written}`);
      if (typeof found !== "string" && found.type === "file") this.shelf.expect(found.path);
    }
    const finder = new Finder(this.shelf, below);
    const steps: Recipe = [];
    let isRenamed = false;
    for (const entry of entries) {
      for (const step of "source" in entry ? await this.#patch(layer, entry) : [entry]) {
        steps.push(step);
        if (!("patch" in step)) continue;
        isRenamed ||= step.mayRename;
        // The search for an object that is not there goes through every file.
        const isHopeless = layer.errors.length > 0 || layer.refusals.length >= MOST_REFUSALS;
        if (!step.isOwn || isRenamed || isHopeless || (await finder.hasObjectFor(step))) continue;
        const { file, firstLine: line, indent } = step.patch;
        const cause = `the patch matches no resource: none is ${quoted(step.target.kind)} ${quoted(step.target.name)} with this apiVersion and namespace`;
        layer.refusals.push(errorAt({ file, line, column: indent + 1 }, cause));
      }
    }
    this.#stepsLeft -= below.reduce((sum, group) => sum + 1 + group.steps.length + steps.length, 0);
    if (this.#stepsLeft < 0) return void layer.errors.push(fileError(this.#around.shown(layer.file), TOO_MANY_STEPS));
    layer.groups = below.flatMap((group) =>
      group.files.length > 0 ? { files: group.files, steps: [...group.steps, ...steps] } : [],
    );
  }

  /** Undefined, with an error, if nothing is there. */
  async #find(layer: Layer, { path: written, place }: Mention): Promise<Entry | undefined> {
    if (REMOTE.test(written))
      return void layer.refusals.push(
        errorAt(place, "a remote resource is not supported; copy it here, or give it a Source of its own"),
      );
    const found = path.posix.isAbsolute(written)
      ? "must be relative"
      : await resolvePath(this.#around.tree, `${layer.folder}/${written}`);
    if (typeof found !== "string" && (found.type === "file" || found.type === "folder")) return found;
    layer.errors.push(
      errorAt(
        place,
        `${printable(written.slice(0, 200))} ${typeof found === "string" ? found : "is no file or folder"}`,
      ),
    );
    return undefined;
  }

  async #add(layer: Layer, mention: Mention): Promise<void> {
    const entry = await this.#find(layer, mention);
    if (!entry || (await this.#around.isIgnored(entry))) return;
    if (entry.type === "file") return void layer.files.push(entry.path);
    const refuse = (cause: string): void =>
      void layer.errors.push(errorAt(mention.place, `${printable(mention.path)} ${cause}`));
    if (this.#open.has(entry.path)) return refuse("leads back to a kustomization that includes this one");
    if (this.#open.size > DEEPEST_BASE) return refuse(`is more than ${DEEPEST_BASE} bases deep`);
    const base = await this.at(entry.path);
    if (base) layer.bases.push(base);
    else refuse("is a folder without a kustomization.yaml");
  }

  async #patch(layer: Layer, { source, target, place }: PatchEntry): Promise<Recipe> {
    const stepsIn = (cut: (errors: string[]) => Iterable<Section>): { steps: Recipe; errors: string[] } => {
      const errors: string[] = [];
      return {
        steps: patchSteps(
          { target, place: "text" in source ? place : { file, line: 1, column: 1 } },
          [...cut(errors)],
          errors,
        ),
        errors,
      };
    };
    const found = "text" in source ? { path: layer.file, type: "file" } : await this.#find(layer, source);
    if (found?.type === "folder") layer.errors.push(errorAt(place, "a patch must be a file"));
    if (found?.type !== "file") return [];
    if (!("text" in source)) layer.patchFiles.push(found.path);
    const file = this.#around.shown(found.path);
    const [result] = await this.shelf.derive(
      [found.path],
      () => JSON.stringify(["patch", file, target, "text" in source && [place, source.text]]),
      (_, content) => {
        if (!Buffer.isBuffer(content)) return { steps: [], errors: [fileError(file, content.refusal)] };
        if (!("text" in source)) return stepsIn((errors) => sectionsOf(file, content, errors));
        const placed = (section: Section): Section => ({
          ...source,
          ...section,
          firstLine: source.firstLine + section.firstLine - 1,
        });
        return stepsIn((errors) => Array.from(sectionsOf(file, Buffer.from(source.text), errors), placed));
      },
    );
    layer.refusals.push(...(result?.errors ?? []));
    return result?.steps ?? [];
  }
}
