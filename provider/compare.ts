// Whether two values mean the same to drover, however they are spelt or ordered.
import { sameJson } from "../src/resources/same-json.ts";
import { UNKNOWN, type Value, type Values } from "./plugin/encoding.ts";
import { type Attribute, descendantsOf, type ObjectAttribute } from "./schema/attribute.ts";
import { childOf, counterpart, toJson } from "./values.ts";

/** Both values must have their defaults. An unknown is the same as nothing. */
export function meansSame(attribute: Attribute, one: Value, other: Value): boolean {
  if (one === UNKNOWN || other === UNKNOWN) return false;
  if (one === other) return true;
  if (one === null || other === null) return false;
  switch (attribute.type) {
    case "object":
      return attribute.attributes.every((inner) =>
        meansSame(inner, childOf(one, inner.name), childOf(other, inner.name)),
      );
    case "list":
      return (
        (one as Value[]).length === (other as Value[]).length &&
        (one as Value[]).every((item, index) =>
          meansSame(attribute.element, item, counterpart(attribute, item, index, other)),
        )
      );
    case "map":
      return Object.keys({ ...(one as Values), ...(other as Values) }).every((key) =>
        meansSame(attribute.element, childOf(one, key), childOf(other, key)),
      );
    default: {
      const [first, second] = [one, other].map((value) => attribute.reader.safeParse(toJson(attribute, value)));
      return Boolean(first?.success && second?.success) && sameJson(first?.data, second?.data);
    }
  }
}

function respell(attribute: Attribute, prior: Value, next: Value): Value {
  if (meansSame(attribute, prior, next)) return prior;
  if (prior === null || next === null || next === UNKNOWN) return next;
  if (attribute.type === "object") return inPriorSpelling(attribute, prior as Values, next as Values);
  if (attribute.type !== "list" || attribute.element.type !== "object") return next;
  // Terraform lets a planned item keep only what the item at its own place held.
  return (next as Value[]).map((item, index) => respell(attribute.element, (prior as Value[])[index] ?? null, item));
}

/** The next values, but spelt as before wherever they mean the same, so that Terraform sees only real changes. */
export function inPriorSpelling({ attributes }: ObjectAttribute, prior: Values, next: Values): Values {
  const values: Values = {};
  for (const inner of attributes)
    values[inner.name] = respell(inner, childOf(prior, inner.name), childOf(next, inner.name));
  return values;
}

/** The fields that differ, or may once known, among those for which a change has this effect. */
export function changesThat(
  effect: "immutable" | "restart",
  attribute: Attribute,
  prior: Value,
  next: Value,
): string[][] {
  if (meansSame(attribute, prior, next)) return [];
  if (attribute.schema["x-change"] === effect) return [[]];
  if (attribute.type === "object") {
    return attribute.attributes.flatMap((inner) => {
      const changes = changesThat(effect, inner, childOf(prior, inner.name), childOf(next, inner.name));
      const paths = changes.map((path) => [inner.field, ...path]);
      return prior === null || next === null || next === UNKNOWN ? paths.slice(0, 1).map(() => []) : paths;
    });
  }
  if (!("element" in attribute) || prior === null || next === null) return [];
  if (next === UNKNOWN) return descendantsOf(attribute).some(({ schema }) => schema["x-change"] === effect) ? [[]] : [];
  // A collection is named as a whole, because its items may have moved. Adding or removing an item changes none.
  const changed = Object.entries(next).some(([key, item]) => {
    const before = attribute.type === "list" ? counterpart(attribute, item, Number(key), prior) : childOf(prior, key);
    return before !== null && changesThat(effect, attribute.element, before, item).length > 0;
  });
  return changed ? [[]] : [];
}
