// Compares two declarations of an object by meaning, field by field, using only what its kind declares.
import { specOf } from "../resources/kind.ts";
import { isMapping, specPath } from "../resources/manifest.ts";
import type { Manifest, Spec } from "../resources/object.ts";
import type { FieldChange } from "../resources/plan.ts";
import { formatBytes } from "../resources/quantity.ts";
import { kindOf } from "../resources/registry.ts";
import { sameJson } from "../resources/same-json.ts";
import { type FieldSchema, formatPath, specSchemaOf } from "../resources/schema.ts";

interface Difference {
  path: string[];
  schema: FieldSchema;
  before: unknown;
  after: unknown;
}

function byKey(list: unknown, key: string): Spec {
  return Object.fromEntries((list as Spec[]).map((item) => [item[key], item]));
}

function* differences(schema: FieldSchema, path: string[], before: unknown, after: unknown): Iterable<Difference> {
  if (sameJson(before, after)) return;
  const listKey = schema["x-listKey"];
  const [old, present] = listKey ? [byKey(before, listKey), byKey(after, listKey)] : [before, after];
  const indivisible = schema["x-sensitive"] || schema["x-change"];
  if (indivisible || !(isMapping(old) || isMapping(present))) {
    yield { path, schema, before, after };
    return;
  }
  const [oldFields, fields] = [old, present].map((value) => new Map(Object.entries(value ?? {})));
  for (const name of new Set([...(oldFields?.keys() ?? []), ...(fields?.keys() ?? [])])) {
    const inner = schema.items ?? schema.properties?.[name] ?? {};
    yield* differences(inner, [...path, name], oldFields?.get(name), fields?.get(name));
  }
}

function specDifferences(before: Manifest, after: Manifest): Difference[] {
  const kind = kindOf(before);
  return [...differences(specSchemaOf(kind), [], specOf(kind, before), specOf(kind, after))];
}

/** The paths, within the spec, of the immutable fields that differ. */
export function immutableChanges(before: Manifest, after: Manifest): string[][] {
  const kind = kindOf(before);
  return specDifferences(before, after)
    .filter(({ schema }) => schema["x-change"] === "immutable")
    .map(({ path }) => path)
    .concat(kind.replacedBy?.(specOf(kind, before), specOf(kind, after)) ?? []);
}

function shown(value: unknown, schema: FieldSchema): unknown {
  if (typeof value !== "number") return value;
  return schema["x-quantity"] === "bytes"
    ? formatBytes(value)
    : schema["x-quantity"] === "duration"
      ? `${value / 1000}s`
      : value;
}

/** Safe to show: a sensitive field is only named. */
export function fieldChanges(before: Manifest, after: Manifest): FieldChange[] {
  const metadata = (["labels", "annotations"] as const).flatMap((part) => [
    ...differences({}, ["metadata", part], before.metadata[part], after.metadata[part]),
  ]);
  const spec = specDifferences(before, after).map((each) => ({
    ...each,
    path: [...specPath(kindOf(before)), ...each.path],
  }));
  return [...metadata, ...spec].map(({ path, schema, before, after }) =>
    schema["x-sensitive"]
      ? { path: formatPath(path), sensitive: true }
      : { path: formatPath(path), before: shown(before, schema), after: shown(after, schema) },
  );
}
