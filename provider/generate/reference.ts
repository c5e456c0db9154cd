// The text of docs/terraform-reference.md.
import { KINDS } from "../../src/resources/registry.ts";
import { PROVIDER_SOURCE, terraformType } from "../../src/resources/terraform-names.ts";
import type { Attribute, ObjectAttribute } from "../schema/attribute.ts";
import { describe } from "../schema/describe.ts";
import { type ResourceType, resourceTypeOf } from "../schema/resource-type.ts";
import { SETTINGS, TIMEOUTS } from "../schema/settings.ts";

function typeOf(attribute: Attribute): string {
  return "element" in attribute ? `${attribute.type}(${typeOf(attribute.element)})` : attribute.type;
}

function rowsOf(attribute: Attribute, root: Attribute, writable: boolean, prefix: string = ""): string[] {
  const path = prefix + attribute.name;
  const marks = [
    writable && attribute.required && "**Required.**",
    attribute.schema["x-sensitive"] && "**Sensitive.**",
  ];
  const meaning = [...marks, describe(attribute, root, writable)].filter(Boolean).join(" ").replaceAll("|", "\\|");
  const [item, step] = "element" in attribute ? [attribute.element, "[*]."] : [attribute, "."];
  const inner = item.type === "object" ? item.attributes : [];
  return [
    `| \`${path}\` | ${typeOf(attribute)} | ${meaning} |`,
    ...inner.flatMap((each) => rowsOf(each, root, writable, path + step)),
  ];
}

function table(heading: "Argument" | "Computed", attributes: Attribute[], root: ObjectAttribute): string {
  const rows = attributes.flatMap((attribute) => rowsOf(attribute, root, heading === "Argument"));
  return [`| ${heading} | Type | Meaning |`, "| --- | --- | --- |", ...rows].join("\n");
}

function sectionOf({ kind, declared, reported, state }: ResourceType): string[] {
  const type = terraformType(kind);
  return [
    `## ${type}`,
    `${kind.description} Import: \`terraform import ${type}.example ${kind.namespaced ? "NAMESPACE/" : ""}NAME\`.`,
    table("Argument", declared.attributes, state),
    table("Computed", reported.attributes, state),
  ];
}

export function providerReference(): string {
  const blocks = [
    "# Terraform reference",
    "<!-- Generated from the kinds by `npm run docs`. -->",
    `The provider \`${PROVIDER_SOURCE}\`. [Terraform, OpenTofu and cdktf](terraform.md) says how to use it.`,
    "Each type is a resource and a data source. A data source takes `name`, and `namespace` if the type has one, and " +
      "computes all the other attributes. In cdktf, `drover_machine_class` is `MachineClass` and " +
      "`DataDroverMachineClass`, and attributes are in camel case.",
    KINDS.map((kind) => `- [${terraformType(kind)}](#${terraformType(kind)})`).join("\n"),
    "## Provider settings",
    table("Argument", SETTINGS.attributes, SETTINGS),
    "## Timeouts",
    `Every resource takes a \`timeouts\` block. ${TIMEOUTS.schema.description}`,
    table("Argument", TIMEOUTS.attributes, TIMEOUTS),
    ...KINDS.map(resourceTypeOf).flatMap(sectionOf),
  ];
  return `${blocks.join("\n\n")}\n`;
}
