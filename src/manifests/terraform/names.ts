// From Terraform's spelling of a resource to a manifest's, and back for messages.
import type { Kind } from "../../resources/kind.ts";
import { isMapping, quoted } from "../../resources/manifest.ts";
import { DEFAULT_NAMESPACE } from "../../resources/object.ts";
import { KINDS } from "../../resources/registry.ts";
import { type FieldSchema, perKind, specSchemaOf } from "../../resources/schema.ts";
import { suggestion } from "../../resources/suggest.ts";
import { terraformName, terraformType } from "../../resources/terraform-names.ts";
import type { Path } from "../yaml/document.ts";
import { Unquoted } from "../yaml/scalars.ts";

export const KINDS_BY_TYPE = new Map(KINDS.map((kind) => [terraformType(kind), kind as Kind]));

/** A fault, at a path from the root of the file. */
export class Unresolved extends Error {
  readonly path: Path;

  constructor(path: Path, cause: string) {
    super(cause);
    this.path = path;
  }
}

export function isBlock(value: unknown): value is Record<string, unknown> {
  return isMapping(value) && !(value instanceof Unquoted);
}

/** A resource has the fields of metadata and spec side by side. */
export const resourceSchemaOf = perKind((kind): FieldSchema => {
  const text = { type: "string" };
  const marks = { additionalProperties: text, default: {} };
  const namespace = kind.namespaced && { namespace: { ...text, default: DEFAULT_NAMESPACE } };
  return {
    properties: { name: text, ...namespace, labels: marks, annotations: marks, ...specSchemaOf(kind).properties },
  };
});

/** A value that came by a reference has been renamed already, so either spelling is found. */
export function findField({ properties = {} }: FieldSchema, attribute: string): string | undefined {
  return Object.hasOwn(properties, attribute)
    ? attribute
    : Object.keys(properties).find((each) => terraformName(each) === attribute);
}

export function fieldNamed(schema: FieldSchema, attribute: string, path: Path): string {
  const field = findField(schema, attribute);
  if (field !== undefined) return field;
  const fields = Object.keys(schema.properties ?? {});
  throw new Unresolved(
    path,
    `unknown attribute ${quoted(attribute)}${suggestion(attribute, fields.map(terraformName))}`,
  );
}

/** Terraform turns text into a number or a boolean where one is wanted, and the provider does so for a quantity. */
function convertText(text: string, { type, "x-quantity": quantity }: FieldSchema): unknown {
  if (type === "boolean" && /^(true|false)$/.test(text)) return text === "true";
  const wantsNumber = quantity !== undefined || type === "number" || type === "integer";
  return wantsNumber && /^\d+(\.\d+)?$/.test(text) ? Number(text) : text;
}

/** The value as a manifest spells it. What does not fit the schema is left for validation to report. */
export function toManifestValue(value: unknown, schema: FieldSchema | undefined, path: Path): unknown {
  if (!schema) return value;
  if (typeof value === "string") return convertText(value, schema);
  if (Array.isArray(value)) return value.map((item, index) => toManifestValue(item, schema.items, [...path, index]));
  if (!isBlock(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => {
    const field = schema.properties ? fieldNamed(schema, key, [...path, key]) : key;
    const innerSchema = schema.properties?.[field] ?? (schema.additionalProperties || undefined);
    return [field, toManifestValue(inner, innerSchema, [...path, key])];
  });
  return Object.fromEntries(entries);
}

/** Where a manifest's field stands in its resource. */
export function attributePath(kind: Kind, path: Path): Path {
  let schema: FieldSchema | undefined = resourceSchemaOf(kind);
  return path.slice(path[0] === "metadata" || path[0] === "spec" ? 1 : 0).map((step) => {
    const field = schema?.properties?.[step];
    schema = field ?? schema?.items;
    return field ? terraformName(step as string) : step;
  });
}
