// A declared field as Terraform sees it. The rest of the provider walks this tree and names no kind or field.
import * as z from "zod";
import type { FieldSchema } from "../../src/resources/schema.ts";
import { terraformName } from "../../src/resources/terraform-names.ts";

interface Common {
  /** Its name in Terraform. */
  name: string;
  /** Its name in the API. */
  field: string;
  schema: FieldSchema;
  required: boolean;
  /** Reads a written value as drover would, so that two spellings can be compared. */
  reader: z.ZodType;
}

export type ObjectAttribute = Common & { type: "object"; attributes: Attribute[] };
export type Collection = Common & { type: "list" | "map"; element: Attribute };
export type Attribute = ObjectAttribute | Collection | (Common & { type: "string" | "number" | "bool" });

const SCALARS: Record<string, "string" | "number" | "bool"> = {
  string: "string",
  number: "number",
  integer: "number",
  boolean: "bool",
};

/** What is left of a type without its default, optionality and transforms. */
function bare(type: z.core.$ZodType): z.core.$ZodType {
  const { def } = type._zod;
  if ("innerType" in def) return bare(def.innerType as z.core.$ZodType);
  if (type instanceof z.ZodPipe) return bare(type.in instanceof z.ZodTransform ? type.out : type.in);
  return type;
}

/** A choice of scalars, as a quantity is, becomes a string: Terraform turns the others into one. */
function scalarType(field: string, schema: FieldSchema): "string" | "number" | "bool" {
  const types = new Set((schema.anyOf ?? [schema]).flatMap(({ type }) => type).map((type) => SCALARS[type ?? ""]));
  if (types.has(undefined)) throw new Error(`the field ${field} has a type that Terraform cannot express`);
  return types.size === 1 ? ([...types][0] ?? "string") : "string";
}

function attributeOf(field: string, declared: z.core.$ZodType, schema: FieldSchema, required: boolean): Attribute {
  const common = { name: terraformName(field), field, schema, required, reader: declared as z.ZodType };
  const type = bare(declared);
  if (type instanceof z.ZodObject) {
    const attributes = Object.entries(schema.properties ?? {}).map(([name, inner]) =>
      attributeOf(name, type.shape[name], inner, schema.required?.includes(name) ?? false),
    );
    return { ...common, type: "object", attributes };
  }
  if (type instanceof z.ZodArray) {
    return { ...common, type: "list", element: attributeOf(field, type.element, schema.items ?? {}, true) };
  }
  if (type instanceof z.ZodRecord) {
    const element = attributeOf(field, type.valueType, schema.additionalProperties || {}, true);
    return { ...common, type: "map", element };
  }
  return { ...common, type: scalarType(field, schema) };
}

export function objectAttribute(
  field: string,
  declared: z.ZodObject,
  schema: FieldSchema = z.toJSONSchema(declared, { io: "input" }) as FieldSchema,
): ObjectAttribute {
  return attributeOf(field, declared, schema, false) as ObjectAttribute;
}

/** Every attribute below this one, parents first. */
export function descendantsOf(attribute: Attribute): Attribute[] {
  if ("element" in attribute) return [attribute.element, ...descendantsOf(attribute.element)];
  return attribute.type === "object" ? attribute.attributes.flatMap((inner) => [inner, ...descendantsOf(inner)]) : [];
}

/** Respells the fields that a message or description mentions. */
export function inTerraformWords(text: string, root: Attribute): string {
  return text.replace(/\b[a-z][a-z0-9]*[A-Z]\w*/g, (word) =>
    descendantsOf(root).some(({ field }) => field === word) ? terraformName(word) : word,
  );
}
