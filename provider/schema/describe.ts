import { type Attribute, inTerraformWords } from "./attribute.ts";

function isEmpty(value: unknown): boolean {
  return value === "" || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
}

/** An attribute's description. With `writable`, it also gives what may be written and what a change does. */
export function describe(attribute: Attribute, root: Attribute, writable: boolean): string {
  const { description = "", enum: words, default: fallback, "x-change": change } = attribute.schema;
  const sentences = [
    inTerraformWords(description, root),
    words && `One of ${words.map((word) => JSON.stringify(word)).join(", ")}.`,
    writable && fallback !== undefined && !isEmpty(fallback) && `Defaults to ${JSON.stringify(fallback)}.`,
    writable && change === "immutable" && "A change replaces the object.",
    writable && change === "restart" && "A change restarts the machines concerned.",
  ];
  return sentences.filter(Boolean).join(" ");
}
