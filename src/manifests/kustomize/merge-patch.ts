// A strategic merge as kustomize makes it for kinds that it has no schema of: mappings merge, and lists are replaced.
import { PatchFault, type Traced } from "./traced.ts";

const DIRECTIVE = "$patch";

/** Undefined if the patch removes the value. */
export function merged(value: Traced | undefined, patch: Traced): Traced | undefined {
  const inItem = patch.items?.map((item) => item.fields?.get(DIRECTIVE)).find(Boolean);
  if (inItem)
    throw new PatchFault(inItem, `${DIRECTIVE} does not work in a list; write the whole list, or use a JSON patch`);
  if (!patch.fields) return patch.scalar === null ? undefined : patch;
  const directive = patch.fields.get(DIRECTIVE);
  if (directive?.scalar === "delete") return undefined;
  if (directive && directive.scalar !== "replace" && directive.scalar !== "merge")
    throw new PatchFault(directive, `${DIRECTIVE} must be delete, replace or merge`);
  const kept = directive?.scalar === "replace" || !value?.fields ? undefined : value;
  const fields = new Map(kept?.fields);
  for (const [key, inner] of patch.fields) {
    const result = key === DIRECTIVE ? undefined : merged(fields.get(key), inner);
    if (result) fields.set(key, result);
    else fields.delete(key);
  }
  return { place: (kept ?? patch).place, fields };
}
