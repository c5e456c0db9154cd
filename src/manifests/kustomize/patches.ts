// The entries under `patches`, as steps.

import type { PatchStep } from "../../resources/recipe.ts";
import { errorAt } from "../place.ts";
import type { Section } from "../sections.ts";
import { isFields, textOf } from "../yaml/scalars.ts";
import { documentsIn } from "./documents.ts";
import type { PatchEntry } from "./kustomization.ts";
import { identityOf } from "./targets.ts";

const IDENTITY = /^\/(apiVersion|kind|metadata(\/name(space)?)?)$/;

/** One step for each document of the patch. What is wrong with it is added to `errors`. */
export function patchSteps(
  { target, place }: Omit<PatchEntry, "source">,
  sections: Array<Section & { indent?: number }>,
  errors: string[],
): PatchStep[] {
  const errorsBefore = errors.length;
  const steps = sections.flatMap((section): PatchStep[] => {
    const { file, firstLine, text, indent = 0, encrypted } = section;
    const [found, another] = documentsIn(section, errors);
    if (!found) return [];
    const refuse = (cause: string): never[] => {
      errors.push(errorAt(found.locate([]), cause));
      return [];
    };
    const { value } = found;
    const patch = { file, firstLine, indent, text };
    if (encrypted) return refuse("a patch cannot be encrypted with SOPS; encrypt the resource instead");
    if (another) return refuse("put a line with only --- between the documents of a patch");
    if (Array.isArray(value)) {
      const mayRename = value.some((each) => isFields(each) && IDENTITY.test(textOf(each.path) ?? ""));
      return target ? [{ patch, target, isOwn: false, mayRename }] : refuse("a JSON patch needs a target");
    }
    if (!isFields(value)) return refuse("a patch must be a manifest, or a list of JSON patch operations");
    // kustomize passes over such a patch, and carrying it out would take from the object all that it does not repeat.
    if (value.$patch === "replace")
      return refuse("$patch: replace works on a field, such as spec, and not on an object");
    const own = identityOf(value);
    if (!target && !(own.kind && own.name)) return refuse("a patch without a target needs a kind and a metadata.name");
    return [{ patch, target: target ?? own, isOwn: !target, mayRename: false }];
  });
  if (steps.length === 0 && errors.length === errorsBefore) errors.push(errorAt(place, "the patch is empty"));
  return steps;
}
