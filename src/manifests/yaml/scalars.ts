// YAML reads 1.10, 007 and 1e3 as numbers. In a text field they must stay what was written, so the schema decides.
import { isMapping } from "../../resources/manifest.ts";
import { findKind } from "../../resources/registry.ts";
import { type FieldSchema, specSchemaOf } from "../../resources/schema.ts";
import { setOwn } from "../../runtime/own.ts";

/** A scalar that YAML takes for a number or a boolean. */
export class Unquoted {
  readonly value: number | boolean;
  readonly text: string;

  constructor(value: number | boolean, text: string) {
    this.value = value;
    this.text = text;
  }
}

/** Whether it is a mapping of a document. */
export function isFields(value: unknown): value is Record<string, unknown> {
  return isMapping(value) && !(value instanceof Unquoted);
}

/** A scalar as it was written. Undefined for anything else. */
export function textOf(value: unknown): string | undefined {
  return value instanceof Unquoted ? value.text : typeof value === "string" ? value : undefined;
}

/** A slice would keep the whole file alive for as long as its object. Short texts also come to be shared this way. */
function detached(text: string): string {
  return JSON.parse(JSON.stringify(text));
}

function settleScalar({ value, text }: Unquoted, schema: FieldSchema | undefined): unknown {
  const types = [schema, ...(schema?.anyOf ?? [])].flatMap((option) => option?.type ?? []);
  if (types.every((type) => type === "string")) return detached(text);
  return types.includes("string") && String(value) !== text ? detached(text) : value;
}

function settle(value: unknown, schema: FieldSchema | undefined, rewritten: boolean): unknown {
  if (typeof value === "string") return detached(value);
  if (value instanceof Unquoted) return rewritten ? value.value : settleScalar(value, schema);
  if (Array.isArray(value)) return value.map((item) => settle(item, schema?.items, rewritten));
  if (!isMapping(value)) return value;
  const settled: Record<string, unknown> = {};
  for (const key in value) {
    const inner = schema?.properties?.[key] ?? (schema?.additionalProperties || undefined);
    setOwn(settled, key, settle(value[key], inner, rewritten));
  }
  return settled;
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
