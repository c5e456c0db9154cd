// Most objects of a fleet have one of a few specs and sets of labels. Holding each once also means reading it once.
import type { Kind } from "./kind.ts";
import type { Spec } from "./object.ts";
import { sameJson } from "./same-json.ts";
import { perKind } from "./schema.ts";

const MOST_KEPT = 2000;
const LONGEST_SHARED = 4096;

/** Makes a function that returns, for a value, the first of the recent ones that equal it. */
function sharing(): <T extends object>(value: T) => T {
  const known = new Map<string, object>();
  return <T extends object>(value: T): T => {
    const json = JSON.stringify(value);
    const twin = known.get(json);
    // Values that have yet to be validated may hold what JSON cannot tell apart.
    if (sameJson(twin, value)) return twin as T;
    if (known.size === MOST_KEPT) known.clear();
    if (json.length <= LONGEST_SHARED) known.set(json, value);
    return value;
  };
}

const specsOf = perKind(sharing);

export function sharedSpec(kind: Kind, spec: Spec): Spec {
  return specsOf(kind)(spec);
}

export const sharedLabels = sharing();
