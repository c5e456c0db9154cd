// YAML reads 1.10, 007 and 1e3 as numbers. In a text field they must stay what was written, so the schema decides.
import { isMapping } from "../resources/manifest.ts";
import { findKind } from "../resources/registry.ts";
import { type FieldSchema, specSchemaOf } from "../resources/schema.ts";

/** A scalar that YAML takes for a number or a boolean. */
export class Unquoted {
  readonly value: number | boolean;
  readonly text: string;

  constructor(value: number | boolean, text: string) {
    this.value = value;
    this.text = text;
  }
}

function settleScalar({ value, text }: Unquoted, schema: FieldSchema | undefined): unknown {
  const types = [schema, ...(schema?.anyOf ?? [])].flatMap((option) => option?.type ?? []);
  if (types.every((type) => type === "string")) return text;
  return types.includes("string") && String(value) !== text ? text : value;
}

function settle(value: unknown, schema: FieldSchema | undefined, rewritten: boolean): unknown {
  if (value instanceof Unquoted) return rewritten ? value.value : settleScalar(value, schema);
  if (Array.isArray(value)) return value.map((item) => settle(item, schema?.items, rewritten));
  if (!isMapping(value)) return value;
  const schemaOf = (key: string): FieldSchema | undefined =>
    schema?.properties?.[key] ?? (schema?.additionalProperties || undefined);
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key, settle(inner, schemaOf(key), rewritten)]),
  );
}

/**
 * A copy of a document in which each unquoted scalar is text, a number or a boolean, as its field wants. If a program
 * has rewritten the file, as sops does 007 to 7, what was written is lost, so a text field must refuse such a value.
 */
export function settleScalars(document: Record<string, unknown>, rewritten: boolean = false): Record<string, unknown> {
  const kind = findKind(document.kind as string);
  const spec = kind && specSchemaOf(kind);
  return settle(document, spec && !kind.inlineSpec ? { properties: { spec } } : spec, rewritten) as Record<
    string,
    unknown
  >;
}
