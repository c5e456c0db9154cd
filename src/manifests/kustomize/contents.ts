// The little that has to be known of resource files before they are parsed.

import { API_VERSION } from "../../resources/object.ts";
import type { PatchStep, Recipe } from "../../resources/recipe.ts";
import { addToGroup } from "../../runtime/groups.ts";
import { MENTIONS_IRONCORE } from "../ironcore/dialect.ts";
import { listIn } from "../recognize.ts";
import { type Section, sectionsOf } from "../sections.ts";
import type { Content } from "../tree.ts";
import { isFields } from "../yaml/scalars.ts";
import { documentsIn } from "./documents.ts";
import type { Shelf } from "./shelf.ts";
import { type Identity, identityOf, isTargeted } from "./targets.ts";

/** Files, and the steps that they have been through. */
export interface Group {
  files: string[];
  steps: Recipe;
}

export interface Outline {
  hasNative: boolean;
  hasIronCore: boolean;
  /** A Secret alone does not tell whose a kustomization is. */
  hasMoreThanSecrets: boolean;
  hasObjects: boolean;
  /** Whatever follows `name:`, as a hint at where to look for an object. */
  names: Set<string>;
}

function sectionsIn(content: Content): Section[] {
  return Buffer.isBuffer(content) ? [...sectionsOf("", content, [])] : [];
}

export function outlinesOf(shelf: Shelf, files: string[]): Promise<Outline[]> {
  return shelf.derive(
    files,
    () => "outline",
    (_, content) => {
      const text = sectionsIn(content)
        .map((section) => section.text)
        .join("");
      const names = Array.from(text.matchAll(/\bname"?: *["']?([-\w.]+)/g), ([, name]) => name);
      // The copy keeps the file's text from staying in memory.
      return {
        hasNative: text.includes(API_VERSION),
        hasIronCore: MENTIONS_IRONCORE.test(text),
        hasMoreThanSecrets: /\bkind"?: *"?(?!Secret\b)\w/.test(text),
        hasObjects: /^[^#\n]*\bkind"?:/m.test(text),
        names: new Set(structuredClone(names as string[])),
      };
    },
  );
}

/** Undefined stands for a document that cannot be told, because it does not parse or its name is encrypted. */
function identitiesIn(content: Content, name: string): Array<Identity | undefined> {
  return sectionsIn(content).flatMap((section) => {
    if (!section.encrypted && !section.text.includes(name)) return [];
    const errors: string[] = [];
    const values = documentsIn(section, errors).flatMap(({ value }) => listIn(value)?.items ?? [value]);
    const identities = values.filter(isFields).map((value) => structuredClone(identityOf(value)));
    const isObscure = errors.length > 0 || identities.some((each) => each.name.startsWith("ENC["));
    return [...identities.filter((each) => each.name === name), ...(isObscure ? [undefined] : [])];
  });
}

/** Finds the objects of patches that go by their own names. kustomize refuses one that has none. */
export class Finder {
  readonly #shelf: Shelf;
  readonly #groups: Group[];
  #byName: Map<string, Group[]> | undefined;

  constructor(shelf: Shelf, groups: Group[]) {
    this.#shelf = shelf;
    this.#groups = groups;
  }

  async hasObjectFor(patch: PatchStep): Promise<boolean> {
    this.#byName ??= await this.#index();
    return (
      (await this.#isAmong(this.#byName.get(patch.target.name ?? "") ?? [], patch)) ||
      this.#isAmong(this.#groups, patch)
    );
  }

  async #index(): Promise<Map<string, Group[]>> {
    const byName = new Map<string, Group[]>();
    for (const { files, steps } of this.#groups) {
      (await outlinesOf(this.#shelf, files)).forEach(({ names }, index) => {
        const group = { files: [files[index] as string], steps };
        for (const name of names) addToGroup(byName, name, group);
      });
    }
    return byName;
  }

  async #isAmong(groups: Group[], patch: PatchStep): Promise<boolean> {
    const { name = "" } = patch.target;
    for (const { files, steps } of groups) {
      if (steps.some((step) => "patch" in step && step.mayRename)) return true;
      const namespaces = steps.flatMap((step) => ("namespace" in step ? step.namespace : []));
      const found = await this.#shelf.derive(
        files,
        () => `named ${name}`,
        (_, content) => identitiesIn(content, name),
      );
      const fits = (first: Identity | undefined): boolean =>
        !first || isTargeted(patch, [first, ...namespaces.map((namespace) => ({ ...first, namespace }))], {});
      if (found.flat().some(fits)) return true;
    }
    return false;
  }
}
