// Decides, for a tree that has kustomizations, which files are read and through which steps.

import type { Recipe } from "../../resources/recipe.ts";
import { addToGroup } from "../../runtime/groups.ts";
import { IGNORE_HINT, MOST_DOCUMENTS } from "../limits.ts";
import { fileError } from "../place.ts";
import { type Outline, outlinesOf } from "./contents.ts";
import { folderOf, type Layer, Layers, layersIn, type Surroundings } from "./layers.ts";
import { NATIVE_ONLY, type Recipes } from "./steps.ts";

export interface Omissions {
  /** Files that were found and are not read. */
  unlisted: string[];
  /** The files of kustomizations that count as another tool's, each with what drover would refuse in its own. */
  passedOver: Map<string, string[]>;
}

export interface Arrangement {
  files: string[];
  recipes: Recipes;
  /** Kustomizations and patch files. They decide the recipes, and are not read as manifests. */
  inputs: string[];
  omissions: Omissions;
  /** The folder that is read has a kustomization itself. */
  isBuilt: boolean;
  errors: string[];
}

interface Survey {
  layers: Layer[];
  /** It lists something for drover. */
  isOurs: boolean;
  /** It lists resources, and none for drover. */
  isForeign: boolean;
  /** Whether it has the say over native manifests. One that lists only what a cluster takes was not written for them. */
  coversNative: boolean;
}

async function survey({ shelf }: Layers, top: Layer): Promise<Survey> {
  const layers = [...layersIn(top)];
  const outlines = await outlinesOf(
    shelf,
    layers.flatMap(({ files }) => files),
  );
  const has = (trait: keyof Outline): boolean => outlines.some((outline) => outline[trait]);
  const isOurs = has("hasNative") || has("hasIronCore");
  const coversNative = !has("hasObjects") || has("hasNative");
  return { layers, coversNative, isOurs, isForeign: !isOurs && has("hasMoreThanSecrets") };
}

function nearest<T>(byFolder: ReadonlyMap<string, T>, file: string): T | undefined {
  const folder = folderOf(file);
  return byFolder.get(folder) ?? (folder === "" ? undefined : nearest(byFolder, folder));
}

/** `found` are the manifest files that a search has come upon, and `folders` those where it saw a kustomization. */
export async function arrange(around: Surroundings, found: string[], folders: string[]): Promise<Arrangement> {
  const loader = new Layers(around);
  const byFolder = new Map<string, Layer>();
  for (const folder of folders) {
    const layer = await loader.at(folder);
    if (layer) byFolder.set(folder, layer);
  }
  const surveys = new Map<Layer, Survey>();
  for (const layer of byFolder.values()) surveys.set(layer, await survey(loader, layer));
  const outermost = [...byFolder.values()].filter(({ folder }) => folder === "" || !nearest(byFolder, folder));
  const bases = new Set(outermost.flatMap((layer) => surveys.get(layer)?.layers.slice(1) ?? []));

  const recipes = new Map<string, Recipe[]>();
  const [inputs, errors, covered] = [new Set<string>(), new Set<string>(), new Set<Layer>()];
  let readings = 0;
  const passedOver = new Map<string, string[]>();
  const isRoot = (layer: Layer): boolean => layer.folder === around.start || !(bases.has(layer) || layer.isComponent);
  for (const root of outermost.filter(isRoot)) {
    const { layers, isOurs, isForeign, coversNative } = surveys.get(root) as Survey;
    const refusals = layers.flatMap((layer) => layer.refusals);
    for (const error of layers.flatMap((layer) => layer.errors))
      errors.add(!isOurs ? `${error}; ${IGNORE_HINT}` : error);
    if (isForeign && refusals.length > 0) {
      for (const file of layers.flatMap(({ files }) => files)) passedOver.set(file, refusals);
      continue;
    }
    for (const refusal of refusals) errors.add(refusal);
    for (const layer of layers) {
      for (const file of [layer.file, ...layer.patchFiles]) inputs.add(file);
      if (coversNative) covered.add(layer);
    }
    for (const { files, steps } of root.groups) {
      readings += files.length;
      if (readings > MOST_DOCUMENTS)
        errors.add(fileError(around.shown(root.file), `lists over ${MOST_DOCUMENTS} files`));
      else for (const file of files) addToGroup(recipes, file, steps);
    }
  }

  const files = [...recipes.keys()];
  const unlisted: string[] = [];
  for (const file of found.filter((each) => !recipes.has(each) && !inputs.has(each))) {
    const layer = nearest(byFolder, file);
    const isCovered =
      layer && (covered.has(layer) || surveys.get(layer)?.coversNative || isBelow(covered, byFolder, layer));
    (isCovered ? unlisted : files).push(file);
    if (layer && !isCovered) recipes.set(file, [NATIVE_ONLY]);
  }
  const isBuilt = byFolder.has(around.start);
  return { files, recipes, isBuilt, omissions: { unlisted, passedOver }, inputs: [...inputs], errors: [...errors] };
}

function isBelow(covered: ReadonlySet<Layer>, byFolder: ReadonlyMap<string, Layer>, { folder }: Layer): boolean {
  const above = folder === "" ? undefined : nearest(byFolder, folder);
  return above !== undefined && (covered.has(above) || isBelow(covered, byFolder, above));
}
