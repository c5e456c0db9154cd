// Between the API's JSON and Terraform's values. A value always shows defaults; JSON holds only what was declared.
import { isMapping } from "../src/resources/manifest.ts";
import { sameJson } from "../src/resources/same-json.ts";
import { UNKNOWN, type Value, type Values } from "./plugin/encoding.ts";
import type { Attribute, Collection, ObjectAttribute } from "./schema/attribute.ts";

type Json = Record<string, unknown>;

function build(attribute: Attribute, source: unknown, naming: "name" | "field"): Value {
  if (source === UNKNOWN) return UNKNOWN;
  if (source === undefined || source === null) {
    const fallback = attribute.schema.default;
    return fallback === undefined ? null : build(attribute, fallback, "field");
  }
  switch (attribute.type) {
    case "object": {
      const values: Values = {};
      for (const inner of attribute.attributes)
        values[inner.name] = build(inner, (source as Json)[inner[naming]], naming);
      return values;
    }
    case "list":
      return (source as unknown[]).map((item) => build(attribute.element, item, naming));
    case "map":
      return Object.fromEntries(
        Object.entries(source).map(([key, item]) => [key, build(attribute.element, item, naming)]),
      );
    case "string":
      return String(source);
    default:
      return source as Value;
  }
}

export function fromJson(attribute: ObjectAttribute, json: object): Values {
  return build(attribute, json, "field") as Values;
}

/** Fits values to the attribute: what is unset gets its default, and what the attribute lacks is dropped. */
export function withDefaults(attribute: ObjectAttribute, values: Values): Values {
  return build(attribute, values, "name") as Values;
}

/** The item of another list that stands for the same thing: the one with its key, or else at its place. */
export function counterpart(list: Collection, item: Value, index: number, others: Value | undefined): Value {
  if (!Array.isArray(others)) return null;
  const key =
    list.element.type === "object" && list.element.attributes.find(({ field }) => field === list.schema["x-listKey"]);
  if (!key) return others[index] ?? null;
  return others.find((other) => childOf(other, key.name) === childOf(item, key.name)) ?? null;
}

/** Everything within an unknown is unknown, and everything within a null is null. */
export function childOf(value: Value | undefined, name: string): Value {
  if (value === UNKNOWN) return UNKNOWN;
  return isMapping(value) && Object.hasOwn(value, name) ? (value[name] as Value) : null;
}

/**
 * The value as the API spells it. A default is left out unless `config` spells it out, so that the object
 * follows drover's defaults as its manifest would. Unknowns are passed on.
 */
export function toJson(attribute: Attribute, value: Value, config: Value = value): unknown {
  if (value === null || value === UNKNOWN) return value;
  switch (attribute.type) {
    case "object": {
      const json: Json = {};
      for (const inner of attribute.attributes) {
        const [own, written]: [Value, Value] = [childOf(value, inner.name), childOf(config, inner.name)];
        if (own === null || (written === null && sameJson(own, build(inner, null, "field")))) continue;
        json[inner.field] = toJson(inner, own, written);
      }
      return json;
    }
    case "list":
      return (value as Value[]).map((item, index) =>
        toJson(attribute.element, item, counterpart(attribute, item, index, config)),
      );
    case "map": {
      const entries = Object.entries(value).filter(([, item]) => item !== null);
      return Object.fromEntries(
        entries.map(([key, item]) => [key, toJson(attribute.element, item, childOf(config, key))]),
      );
    }
    case "number":
      return Number(value);
    default:
      // Terraform turned `cpu = 2` into text on the way here.
      return attribute.schema["x-quantity"] && /^\d+(\.\d+)?$/.test(value as string) ? Number(value) : value;
  }
}
