// The provider's schema as `terraform providers schema -json` prints it, so that a build needs no Terraform.
import { KINDS } from "../../src/resources/registry.ts";
import { PROVIDER_SOURCE } from "../../src/resources/terraform-names.ts";
import type { Block, Schemas, WireAttribute } from "../plugin/messages.ts";
import { wireSchemas } from "../schema/wire-schema.ts";

/** Terraform prints names in order, and leaves out what is empty or false. */
function byName<T extends { name: string }>(items: T[], print: (item: T) => object): object | undefined {
  const sorted = items.toSorted((one, other) => (one.name < other.name ? -1 : 1));
  return items.length > 0 ? Object.fromEntries(sorted.map((item) => [item.name, print(item)])) : undefined;
}

function attributeJson({ type, nested, description, required, optional, computed, sensitive }: WireAttribute): object {
  return {
    type: type && JSON.parse(Buffer.from(type).toString()),
    nested_type: nested && { attributes: byName(nested.attributes, attributeJson), nesting_mode: nested.nesting },
    description: description || undefined,
    description_kind: "plain",
    ...Object.fromEntries(Object.entries({ required, optional, computed, sensitive }).filter(([, flag]) => flag)),
  };
}

function blockJson({ attributes, blocks, description }: Block): object {
  return {
    attributes: byName(attributes, attributeJson),
    block_types: byName(blocks, ({ block, nesting }) => ({ nesting_mode: nesting, block: blockJson(block) })),
    description: description || undefined,
    description_kind: "plain",
  };
}

function schemaJson({ block }: { block: Block }): object {
  return { version: 0, block: blockJson(block) };
}

function schemasJson(schemas: Schemas["resources"]): object | undefined {
  const named = Object.entries(schemas).map(([name, { block }]) => ({ name, block }));
  return byName(named, schemaJson);
}

export function providerSchemaJson(): string {
  const { provider, resources, dataSources } = wireSchemas(KINDS);
  const schemas = {
    provider: schemaJson(provider),
    resource_schemas: schemasJson(resources),
    data_source_schemas: schemasJson(dataSources),
  };
  return JSON.stringify({ format_version: "1.0", provider_schemas: { [PROVIDER_SOURCE]: schemas } });
}
