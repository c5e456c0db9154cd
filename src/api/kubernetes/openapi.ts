// OpenAPI 3, as far as kubectl reads it: schemas for explain, and how each resource is patched and validated.
import { documentSchemaOf } from "../../resources/document-schema.ts";
import { API_VERSION } from "../../resources/object.ts";
import type { FieldSchema } from "../../resources/schema.ts";
import { PATCH_TYPES } from "./media-types.ts";
import { pathOf, SERVED, type Served, splitApiVersion } from "./resources.ts";

const GVK = "x-kubernetes-group-version-kind";
const CHANGES = { restart: "A change restarts the machine.", immutable: "Cannot be changed." };

/** explain shows nothing of a field but its type, its values and this. */
function describe(schema: FieldSchema): string {
  const { description, default: fallback, "x-change": change, "x-sensitive": isSensitive } = schema;
  const hasDefault = fallback !== undefined && typeof fallback !== "object" && fallback !== "";
  return [description, hasDefault && `Default: ${fallback}.`, change && CHANGES[change], isSensitive && "Sensitive."]
    .filter(Boolean)
    .join(" ");
}

/** OpenAPI 3.0 lacks much of JSON Schema, and has one type to a field. The server does the validating. */
function plain(schema: FieldSchema): object {
  const { type, anyOf, properties, additionalProperties, items, required } = schema;
  const types = [type ?? anyOf?.map((option) => option.type)].flat(2);
  const fields = properties && Object.entries(properties).map(([name, field]) => [name, plain(field)]);
  return {
    type: types[0],
    "x-kubernetes-int-or-string": (types.includes("string") && types.includes("number")) || undefined,
    description: describe(schema),
    enum: schema.enum,
    required,
    properties: fields && Object.fromEntries(fields),
    additionalProperties: additionalProperties ? plain(additionalProperties) : undefined,
    items: items && plain(items),
  };
}

function schemaOf({ apiVersion, kind, isOneWay }: Served): FieldSchema {
  if (isOneWay) {
    const description = `Read as a ${kind.kind} of ${API_VERSION}. See kubectl explain ${kind.plural}.`;
    return { type: "object", description };
  }
  const schema = documentSchemaOf(kind);
  return { ...schema, properties: { ...schema.properties, apiVersion: { type: "string", enum: [apiVersion] } } };
}

function gvkOf({ apiVersion, name }: Served): object {
  return { ...splitApiVersion(apiVersion), kind: name };
}

/** Strategic patches are left out, so that apply replaces a list whole and keeps its order, as Git does. */
function operationsOf(served: Served): [string, object] {
  const { apiVersion, plural, kind } = served;
  const common = { [GVK]: gvkOf(served), responses: { 200: { description: "The object." } } };
  const query = (name: string): object => ({ name, in: "query", schema: { type: "string" } });
  const inPath = (name: string): object => ({ name, in: "path", required: true, schema: { type: "string" } });
  const content = Object.fromEntries(
    [PATCH_TYPES.merge, PATCH_TYPES.json, PATCH_TYPES.apply].map((type) => [type, {}]),
  );
  return [
    `/${pathOf(apiVersion)}${kind.namespaced ? "/namespaces/{namespace}" : ""}/${plural}/{name}`,
    {
      parameters: (kind.namespaced ? ["namespace", "name"] : ["name"]).map(inPath),
      get: common,
      patch: { ...common, parameters: ["dryRun", "fieldValidation"].map(query), requestBody: { content } },
    },
  ];
}

export function openApiOf(apiVersion: string): object {
  const served = SERVED.filter((each) => each.apiVersion === apiVersion);
  const schemas = served.map((each) => [each.name, { ...plain(schemaOf(each)), [GVK]: [gvkOf(each)] }]);
  return {
    openapi: "3.0.0",
    info: { title: "drover", version: splitApiVersion(apiVersion).version },
    paths: Object.fromEntries(served.map(operationsOf)),
    components: { schemas: Object.fromEntries(schemas) },
  };
}
