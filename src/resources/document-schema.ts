// Whole manifests as JSON Schema, for editors and for kubectl explain. Nothing here names a kind.
import * as z from "zod";
import type { Kind } from "./kind.ts";
import { metadataSchema, SERVER_METADATA } from "./manifest.ts";
import { API_VERSION } from "./object.ts";
import { KINDS } from "./registry.ts";
import { type FieldSchema, specSchemaOf, statusSchemaOf } from "./schema.ts";

function ownPart(schema: FieldSchema): FieldSchema {
  const { $schema: _, ...rest } = schema as FieldSchema & { $schema?: string };
  return rest;
}

function metadataOf({ namespaced }: Kind): FieldSchema {
  const schema = ownPart(z.toJSONSchema(metadataSchema) as FieldSchema);
  const { namespace, ...common } = schema.properties ?? {};
  const ignored = SERVER_METADATA.map((name) => [name, { description: "Written by drover." }]);
  return {
    ...schema,
    description: namespaced ? "Name, namespace, labels and annotations." : "Name, labels and annotations.",
    properties: { ...common, ...(namespaced && { namespace }), ...Object.fromEntries(ignored) },
  };
}

function statusOf(kind: Kind): FieldSchema {
  const conditions = { type: "array", items: { type: "object" }, description: "Ready, and whatever else is amiss." };
  const properties = { ...statusSchemaOf(kind).properties, conditions };
  return { type: "object", description: "Written by drover, and ignored in a manifest.", properties };
}

export function documentSchemaOf(kind: Kind): FieldSchema {
  const spec = ownPart(specSchemaOf(kind));
  const body: FieldSchema = kind.inlineSpec
    ? spec
    : { properties: { spec: { ...spec, description: "What is wanted." } }, required: spec.required && ["spec"] };
  return {
    type: "object",
    description: kind.description,
    properties: {
      apiVersion: { type: "string", enum: [API_VERSION] },
      kind: { type: "string", enum: [kind.kind] },
      metadata: metadataOf(kind),
      ...body.properties,
      status: statusOf(kind),
    },
    required: ["apiVersion", "kind", "metadata", ...(body.required ?? [])],
    additionalProperties: false,
  };
}

function having(fields: Record<string, unknown>): object {
  return { type: "object", properties: fields, required: Object.keys(fields) };
}

function when(condition: object, consequence: object): object {
  // biome-ignore lint/suspicious/noThenProperty: JSON Schema's keyword
  return { if: condition, then: consequence };
}

/** One schema for any document. Those of other tools and dialects pass, as they may share a file with ours. */
export function manifestSchema(): object {
  const names = KINDS.map(({ kind }) => kind);
  const apiVersion = { const: API_VERSION };
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "drover manifest",
    type: ["object", "null"],
    required: ["apiVersion", "kind"],
    properties: { apiVersion: { type: "string", examples: [API_VERSION] }, kind: { type: "string" } },
    allOf: [
      when(having({ apiVersion: { type: "string", pattern: "^drover" } }), {
        properties: { apiVersion, kind: { enum: names } },
      }),
      // While it completes, yaml-language-server lets `Machine` pass for a constant `MachineSet`, but not for a pattern.
      ...names.map((name) =>
        when(having({ apiVersion, kind: { type: "string", pattern: `^${name}$` } }), { $ref: `#/definitions/${name}` }),
      ),
    ],
    definitions: Object.fromEntries(KINDS.map((kind) => [kind.kind, documentSchemaOf(kind)])),
  };
}
