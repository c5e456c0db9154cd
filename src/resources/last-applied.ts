// kubectl keeps a copy of each manifest that it applies in an annotation, to learn which fields the next one drops.
// Annotations are not secret, so the copy keeps the names of sensitive fields and never their values.
import type { Kind } from "./kind.ts";
import { isMapping, isTooDeep, specPath } from "./manifest.ts";
import type { Manifest, Spec } from "./object.ts";
import { kindOf } from "./registry.ts";
import { sensitiveFieldsOf, valueAt, withValueAt } from "./sensitive.ts";

export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

export function parseLastApplied(text: unknown): Spec | undefined {
  try {
    const copy = JSON.parse(text as string);
    return isMapping(copy) ? copy : undefined;
  } catch {
    return undefined;
  }
}

function withSortedKeys(_key: string, value: unknown): unknown {
  return isMapping(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/** As Go writes JSON, since kubectl calls an object unchanged only if its copy has the same text. */
export function formatLastApplied(copy: Spec): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${JSON.stringify(copy, withSortedKeys).replace(/[<>&\u2028\u2029]/g, escaped)}\n`;
}

function withSensitiveValues(kind: Kind, copy: Spec, replace: (value: unknown, path: string[]) => unknown): string {
  let changed = copy;
  for (const { path } of sensitiveFieldsOf(kind)) {
    const written = [...specPath(kind), ...path];
    const value = valueAt(copy, written);
    if (value !== undefined && value !== null) changed = withValueAt(changed, written, replace(value, path));
  }
  return formatLastApplied(changed);
}

function blanked(value: unknown): unknown {
  return isMapping(value) ? Object.fromEntries(Object.keys(value).map((key) => [key, ""])) : "";
}

/** Changes the annotations in place. What is no copy of such a manifest could hold anything anywhere, so it goes. */
export function scrubLastApplied(kind: Kind, annotations: Record<string, unknown>): void {
  if (annotations[LAST_APPLIED] === undefined) return;
  const copy = parseLastApplied(annotations[LAST_APPLIED]);
  if (copy?.kind !== kind.kind || isTooDeep(copy)) delete annotations[LAST_APPLIED];
  else annotations[LAST_APPLIED] = withSensitiveValues(kind, withoutLastApplied(copy), blanked);
}

export function withoutLastApplied(document: Spec): Spec {
  const path = ["metadata", "annotations", LAST_APPLIED];
  return valueAt(document, path) === undefined ? document : withValueAt(document, path, undefined);
}

/**
 * The copy with the object's own sensitive texts, for one who may read them. Mappings stay blank: kubectl diff hides
 * the values of a Secret, but not those in its annotations.
 */
export function restoredLastApplied(object: Manifest): string | undefined {
  const copy = parseLastApplied(object.metadata.annotations?.[LAST_APPLIED]);
  const restore = (value: unknown, path: string[]): unknown =>
    isMapping(value) ? value : (valueAt(object.spec, path) ?? value);
  return copy && withSensitiveValues(kindOf(object), copy, restore);
}
