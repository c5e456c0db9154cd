// A document in which each value knows where it was written, so that an error names the patch that caused it.
import { setOwn } from "../../runtime/own.ts";
import type { Place } from "../place.ts";
import type { Path } from "../yaml/document.ts";
import { isFields } from "../yaml/scalars.ts";

export type Locator = (path: Path) => Place;

export interface Traced {
  place(): Place;
  fields?: Map<string, Traced>;
  items?: Traced[];
  /** If it has neither. */
  scalar?: unknown;
}

export class PatchFault extends Error {
  readonly place: Place;

  constructor(at: Traced, cause: string) {
    super(cause);
    this.place = at.place();
  }
}

export function trace(value: unknown, locate: Locator, path: Path = []): Traced {
  const place = (): Place => locate(path);
  if (Array.isArray(value)) return { place, items: value.map((item, index) => trace(item, locate, [...path, index])) };
  if (!isFields(value)) return { place, scalar: value };
  return { place, fields: new Map(Object.keys(value).map((key) => [key, trace(value[key], locate, [...path, key])])) };
}

export function plain({ fields, items, scalar }: Traced): unknown {
  if (!fields) return items?.map(plain) ?? scalar;
  const mapping = {};
  for (const [key, value] of fields) setOwn(mapping, key, plain(value));
  return mapping;
}

export function childOf(holder: Traced | undefined, step: string | number): Traced | undefined {
  return (
    holder?.fields?.get(String(step)) ??
    (/^(0|[1-9]\d*)$/.test(String(step)) ? holder?.items?.[Number(step)] : undefined)
  );
}

/** Of the value at the path, or else of the nearest thing that holds it. */
export function placeOf(root: Traced, [step, ...rest]: Path): Place {
  const child = step === undefined ? undefined : childOf(root, step);
  return child ? placeOf(child, rest) : root.place();
}

/** Nothing is changed in place, since a patch lends its values to many documents. */
export function withField(holder: Traced, key: string, value: Traced | undefined): Traced {
  const fields = new Map(holder.fields);
  if (value) fields.set(key, value);
  else fields.delete(key);
  return { place: holder.place, fields };
}
