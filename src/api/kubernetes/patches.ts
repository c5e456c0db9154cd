// The ways of patching, on plain documents.
import { patched } from "../../manifests/kustomize/json-patch.ts";
import { PatchFault, plain, type Traced, trace } from "../../manifests/kustomize/traced.ts";
import { ApiError } from "../../resources/api.ts";
import { isMapping } from "../../resources/manifest.ts";
import type { Spec } from "../../resources/object.ts";
import type { FieldSchema } from "../../resources/schema.ts";

/** Each may go through the whole object, and a copy may double it. */
const MOST_OPERATIONS = 100;
const MOST_COPIES = 2;
const DIRECTIVE = "$patch";

function traced(value: unknown): Traced {
  return trace(value, () => ({ file: "", line: 1, column: 1 }));
}

export function jsonPatched(document: Spec, operations: unknown): unknown {
  if (!Array.isArray(operations)) throw new ApiError("BadRequest", "a JSON patch must be a list of operations");
  if (operations.length > MOST_OPERATIONS || operations.filter((each) => each?.op === "copy").length > MOST_COPIES)
    throw new ApiError(
      "BadRequest",
      `a JSON patch takes ${MOST_OPERATIONS} operations and ${MOST_COPIES} copies at most`,
    );
  try {
    return plain(patched(traced(document), operations.map(traced), "the patch", { copies: 0 }));
  } catch (error) {
    throw error instanceof PatchFault ? new ApiError("Invalid", error.message) : error;
  }
}

function fieldsOf(value: unknown): Map<string, unknown> {
  return new Map(Object.entries(isMapping(value) ? value : {}));
}

/** Items keep their places, and new ones go last, since a guest finds its disks in that order. */
function mergedItems(list: unknown, patch: unknown[], key: string, schema: FieldSchema | undefined): unknown[] {
  const isReplace = (item: unknown): boolean => isMapping(item) && item[DIRECTIVE] === "replace" && !(key in item);
  if (patch.some(isReplace)) return patch.filter((item) => !isReplace(item));
  const items = new Map<unknown, unknown>((Array.isArray(list) ? list : []).map((item) => [item[key], item]));
  for (const item of patch) {
    if (!isMapping(item) || item[key] === undefined)
      throw new ApiError("BadRequest", `this list is merged by ${key}, so each item of the patch needs one`);
    items.set(item[key], merged(items.get(item[key]), item, schema));
  }
  return [...items.values()].filter((item) => item !== undefined);
}

/** A strategic merge, in which the lists that the schema gives a key are merged by it. Undefined if the value goes. */
export function merged(value: unknown, patch: unknown, schema: FieldSchema | undefined): unknown {
  const key = schema?.["x-listKey"];
  if (key && Array.isArray(patch)) return mergedItems(value, patch, key, schema?.items);
  if (!isMapping(patch)) return patch ?? undefined;
  const { [DIRECTIVE]: directive = "merge", ...changes } = patch;
  if (directive === "delete") return undefined;
  if ((directive !== "merge" && directive !== "replace") || Object.keys(changes).some((name) => name.startsWith("$")))
    throw new ApiError("BadRequest", `the only directives are ${DIRECTIVE}: delete, replace and merge`);
  const fields = fieldsOf(directive === "merge" && value);
  for (const [name, change] of Object.entries(changes))
    fields.set(name, merged(fields.get(name), change, schema?.properties?.[name]));
  return Object.fromEntries([...fields].filter(([, each]) => each !== undefined));
}

/** What is there, with the fields of `next`, and without those that only `previous` had. Lists are replaced whole. */
export function applied(live: unknown, previous: unknown, next: unknown): unknown {
  if (next === null || (next !== undefined && !isMapping(next))) return next ?? undefined;
  if (next === undefined && !isMapping(previous)) return previous === undefined ? live : undefined;
  const [fields, old, wanted] = [fieldsOf(live), fieldsOf(previous), fieldsOf(next)];
  for (const name of new Set([...old.keys(), ...wanted.keys()]))
    fields.set(name, applied(fields.get(name), old.get(name), wanted.get(name)));
  const left = [...fields].filter(([, each]) => each !== undefined);
  return next === undefined && left.length === 0 ? undefined : Object.fromEntries(left);
}
