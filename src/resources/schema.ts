// A kind's fields as JSON Schema, and ways to find fields by trait. Nothing here names a kind.
import * as z from "zod";
import type { FieldTraits } from "./field.ts";
import type { Kind } from "./kind.ts";

export type FieldSchema = {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: FieldSchema[];
  required?: string[];
  properties?: Record<string, FieldSchema>;
  additionalProperties?: FieldSchema | false;
  items?: FieldSchema;
  "x-quantity"?: "bytes" | "cores" | "duration";
} & { [Trait in keyof FieldTraits as `x-${Trait}`]: FieldTraits[Trait] };

/** Works something out once for each kind. */
export function perKind<T>(derive: (kind: Kind) => T): (kind: Kind) => T {
  const known = new Map<Kind, T>();
  return (kind) => {
    if (!known.has(kind)) known.set(kind, derive(kind));
    return known.get(kind) as T;
  };
}

export const specSchemaOf = perKind(
  (kind) =>
    z.toJSONSchema(kind.spec, {
      io: "input",
      // zod leaves out the default of a field that is transformed on reading. Ours are all valid as input too.
      override({ zodSchema, jsonSchema }) {
        if (zodSchema instanceof z.ZodDefault) jsonSchema.default = zodSchema.def.defaultValue;
      },
    }) as FieldSchema,
);
export const statusSchemaOf = perKind((kind) => z.toJSONSchema(kind.status) as FieldSchema);

/** In a field's path, stands for every item of a list. */
export const EACH = "[]";

export interface Field {
  path: string[];
  schema: FieldSchema;
}

/** Every field below a schema, parents first. */
export function fieldsIn(schema: FieldSchema, path: string[] = []): Field[] {
  const children = schema.items ? [[EACH, schema.items] as const] : Object.entries(schema.properties ?? {});
  return children.flatMap(([name, child]) => [
    { path: [...path, name], schema: child },
    ...fieldsIn(child, [...path, name]),
  ]);
}

export function fieldsWhere(matches: (schema: FieldSchema) => unknown): (kind: Kind) => Field[] {
  return perKind((kind) => fieldsIn(specSchemaOf(kind)).filter(({ schema }) => matches(schema)));
}

/** Calls `visit` with each value that is set at a field's path, and the object or list that holds it. */
export function visitValues(
  holder: unknown,
  path: string[],
  visit: (value: unknown, holder: Record<string, unknown>) => void,
  depth: number = 0,
): void {
  const container = holder as Record<string, unknown>;
  const step = path[depth] as string;
  for (const value of step === EACH ? (holder as unknown[]) : [container[step]]) {
    if (value === undefined) continue;
    if (depth === path.length - 1) visit(value, container);
    else visitValues(value, path, visit, depth + 1);
  }
}

export function formatPath(path: ReadonlyArray<string | number>): string {
  return path
    .map((step, index) => (typeof step === "number" ? `[${step}]` : index > 0 && step !== EACH ? `.${step}` : step))
    .join("");
}
