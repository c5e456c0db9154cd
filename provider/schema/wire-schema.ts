// The provider's schema, as Terraform asks for it.
import type { Kind } from "../../src/resources/kind.ts";
import { terraformType } from "../../src/resources/terraform-names.ts";
import type { Block, Schemas, WireAttribute } from "../plugin/messages.ts";
import type { Attribute, ObjectAttribute } from "./attribute.ts";
import { describe } from "./describe.ts";
import { type ResourceType, resourceTypeOf } from "./resource-type.ts";
import { SETTINGS, TIMEOUTS } from "./settings.ts";

function typeOf(attribute: Attribute): unknown {
  if ("element" in attribute) return [attribute.type, typeOf(attribute.element)];
  if (attribute.type !== "object") return attribute.type;
  return ["object", Object.fromEntries(attribute.attributes.map((inner) => [inner.name, typeOf(inner)]))];
}

function wireAttribute(attribute: Attribute, root: Attribute, writable: boolean): WireAttribute {
  const item = "element" in attribute ? attribute.element : attribute;
  const nested = item.type === "object" && {
    attributes: item.attributes.map((inner) => wireAttribute(inner, root, writable)),
    nesting: "element" in attribute ? attribute.type : ("single" as const),
  };
  return {
    name: attribute.name,
    description: describe(attribute, root, writable),
    ...(nested ? { nested } : { type: Buffer.from(JSON.stringify(typeOf(attribute))) }),
    required: writable && attribute.required,
    optional: writable && !attribute.required,
    // Only for a computed attribute may a plan hold a value that the configuration does not.
    computed: !writable || attribute.schema.default !== undefined,
    sensitive: attribute.schema["x-sensitive"] === true,
  };
}

function plainBlock(root: ObjectAttribute): Block {
  const attributes = root.attributes.map((each) => ({ ...wireAttribute(each, root, true), computed: false }));
  return { description: root.schema.description ?? "", attributes, blocks: [] };
}

function kindBlock({ kind, declared, reported, state }: ResourceType, writable: ObjectAttribute): Block {
  const attributes = [...declared.attributes, ...reported.attributes].map((attribute) =>
    wireAttribute(attribute, state, writable.attributes.includes(attribute)),
  );
  return { description: kind.description, attributes, blocks: [] };
}

function resourceBlock(type: ResourceType): Block {
  const timeouts = { name: TIMEOUTS.name, block: plainBlock(TIMEOUTS), nesting: "single" as const };
  return { ...kindBlock(type, type.declared), blocks: [timeouts] };
}

/** A data source is asked by address, and has nothing that a change could replace. */
function dataSourceBlock(type: ResourceType): Block {
  const attributes = type.address.attributes.map((each) => ({
    ...each,
    schema: { ...each.schema, "x-change": undefined },
  }));
  const others = type.declared.attributes.filter((each) => !type.address.attributes.includes(each));
  const declared = { ...type.declared, attributes: [...attributes, ...others] };
  return kindBlock({ ...type, declared }, { ...type.address, attributes });
}

export function wireSchemas(kinds: readonly Kind[]): Schemas {
  const byType = (blockOf: (type: ResourceType) => Block): Schemas["resources"] =>
    Object.fromEntries(kinds.map((kind) => [terraformType(kind), { block: blockOf(resourceTypeOf(kind)) }]));
  return {
    provider: { block: plainBlock(SETTINGS) },
    resources: byType(resourceBlock),
    dataSources: byType(dataSourceBlock),
    capabilities: { schemaIsCacheable: true },
  };
}
