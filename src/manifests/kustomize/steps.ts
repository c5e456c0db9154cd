// Each step of a kustomization works on one document alone, so a file is still read apart from
// all others, and a document is parsed again only if its text has changed or one of the steps that can concern it.

import { hash } from "node:crypto";
import type { PackedRecipes, Recipe, Step } from "../../resources/recipe.ts";
import { addToGroup } from "../../runtime/groups.ts";
import { rememberFor } from "../../runtime/memo.ts";
import type { Section } from "../sections.ts";

export const KUSTOMIZATION_NAMES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/** kustomize does not find these. Passing over one would read its folder without its namespace and patches. */
export const MISNAMED_KUSTOMIZATIONS = ["Kustomization", "kustomization", "kustomisation"]
  .flatMap((stem) => ["yaml", "yml", "YAML", "YML"].map((extension) => `${stem}.${extension}`))
  .filter((name) => !KUSTOMIZATION_NAMES.includes(name));

/** A file is read once for each of its recipes. One without an entry is read as it stands. */
export type Recipes = ReadonlyMap<string, Recipe[]>;

export function packRecipes(files: Array<[name: string, recipes: Recipe[] | undefined]>): PackedRecipes {
  const packed = new Map<Recipe, string[]>();
  for (const [name, recipes = []] of files) for (const steps of recipes) addToGroup(packed, steps, name);
  return [...packed];
}

export function unpackRecipes(packed: PackedRecipes): Recipes {
  const recipes = new Map<string, Recipe[]>();
  for (const [steps, files] of packed) for (const file of files) addToGroup(recipes, file, steps);
  return recipes;
}

/** For a file that a kustomization passes over, and that is read for drover's own documents all the same. */
export const NATIVE_ONLY: Recipe = [{ nativeOnly: true }];

export function isNativeOnly(steps: Recipe | undefined): boolean {
  return steps?.[0] !== undefined && "nativeOnly" in steps[0];
}

function digestOf(text: string): string {
  return hash("sha256", text, "base64url").slice(0, 16);
}

/** A patch that has moved is the same patch. */
const stepDigest = rememberFor((step: Step) =>
  digestOf(JSON.stringify("patch" in step ? { ...step, patch: step.patch.text } : step)),
);
const recipeDigest = rememberFor((steps: Recipe) => digestOf(steps.map(stepDigest).join()));

export const RECIPE_MARK = "+";

/** The hash of a file's bytes, made to differ whenever its recipes do. */
export function withRecipes(digest: string, recipes: Recipe[] | undefined): string {
  return recipes ? `${digest}${RECIPE_MARK}${recipes.map(recipeDigest).join("")}` : digest;
}

/** Takes apart what `withRecipes` gave. */
export function partsOf(digest: string): { bytes: string; isListed: boolean; isNativeOnly: boolean } {
  const [bytes = "", recipes] = digest.split(RECIPE_MARK);
  const isNativeOnly = recipes === recipeDigest(NATIVE_ONLY);
  return { bytes, isListed: recipes !== undefined && !isNativeOnly, isNativeOnly };
}

function plainNameOf(step: Step): string | undefined {
  if (!("patch" in step)) return undefined;
  const { name = "" } = step.target;
  return (step.isOwn ? /^[-\w.]+$/ : /^[-\w]+$/).test(name) ? name : undefined;
}

/** The places of a recipe's steps: of those for one name by that name, and of all others under "". */
const placesByName = rememberFor((steps: Recipe) => {
  const places = new Map<string, number[]>();
  let isRenamed = false;
  steps.forEach((step, place) => {
    const name = (!isRenamed && plainNameOf(step)) || "";
    addToGroup(places, name, place);
    isRenamed ||= "patch" in step && step.mayRename;
  });
  return places;
});

/** Leaves out the patches for names that are nowhere in the text. An escape or a cipher may hide any name. */
function stepsFor({ text, encrypted }: Section, steps: Recipe): Recipe {
  const places = placesByName(steps);
  if (encrypted || places.size === Number(places.has("")) || /\\[xuU\n]/.test(text)) return steps;
  const chosen = [...new Set(["", ...(text.match(/[-\w.]+/g) ?? [])])].flatMap((word) => places.get(word) ?? []);
  return chosen.sort((one, other) => one - other).map((place) => steps[place] as Step);
}

export function sectionsUnder(section: Section, recipes: Recipe[]): Section[] {
  return recipes.map((all) => {
    const steps = stepsFor(section, all);
    return { ...section, steps, variant: recipeDigest(steps) };
  });
}
