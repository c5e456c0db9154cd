// Which documents a patch is for.

import { setFlagsFromString } from "node:v8";
import { DEFAULT_NAMESPACE } from "../../resources/object.ts";
import type { PatchStep, Target } from "../../resources/recipe.ts";
import { parseSelector } from "../../resources/selector.ts";
import { rememberFor } from "../../runtime/memo.ts";
import { isFields, textOf } from "../yaml/scalars.ts";

export type Identity = Record<"group" | "version" | "kind" | "name" | "namespace", string>;
type Labels = Record<string, unknown>;

export function identityOf({ apiVersion, kind, metadata }: Record<string, unknown>): Identity {
  const [version = "", group = ""] = (textOf(apiVersion) ?? "").split("/").reverse();
  const { name, namespace } = isFields(metadata) ? metadata : ({} as Labels);
  return {
    group,
    version,
    kind: textOf(kind) ?? "",
    name: textOf(name) ?? "",
    namespace: textOf(namespace) || DEFAULT_NAMESPACE,
  };
}

/** Throws if it is no pattern. The engine takes linear time, as Go's does, so that no commit can stall the server. */
function patternTest(pattern: string | undefined): (text: string) => boolean {
  if (!pattern) return () => true;
  if (/^[-\w]+$/.test(pattern)) return (text) => text === pattern;
  setFlagsFromString("--enable-experimental-regexp-engine");
  const linear = "l";
  const expression = new RegExp(`^(?:${pattern})$`, linear);
  return (text) => expression.test(text);
}

/** Throws if it is no selector. */
function selectorTest(selector: string | undefined): (labels: unknown) => boolean {
  const requirements = parseSelector(selector);
  // Only a field selector may have these in a value.
  if (!requirements || requirements.some(({ values }) => /[/:]/.test(values.join()))) throw new Error("no selector");
  // A value that is not text is there, and equals nothing that a selector can name.
  const valueIn = (labels: unknown, key: string): string | undefined =>
    isFields(labels) && Object.hasOwn(labels, key) ? (textOf(labels[key]) ?? "{}") : undefined;
  return (labels) => requirements.every(({ key, holds }) => holds(valueIn(labels, key)));
}

/** What is wrong with one field of a target, if anything. */
export function faultInTarget(field: keyof Target, text: string): string | undefined {
  const isSelector = field.endsWith("Selector");
  try {
    (isSelector ? selectorTest : patternTest)(text);
    return undefined;
  } catch {
    return isSelector ? "must be a selector, such as app=web,tier!=db" : "must be a name or a regular expression";
  }
}

const testOf = rememberFor((target: Target) => {
  const [labels, annotations] = [selectorTest(target.labelSelector), selectorTest(target.annotationSelector)];
  const patterns = (["group", "version", "kind", "name", "namespace"] as const).map(
    (field) => [field, patternTest(target[field])] as const,
  );
  return (identities: Identity[], metadata: Labels): boolean =>
    patterns.every(([field, test]) => [identities[0], identities.at(-1)].some((each) => each && test(each[field]))) &&
    labels(metadata.labels) &&
    annotations(metadata.annotations);
});

/** `identities` are all that the document has had, oldest first. A patch may go by a namespace that it has since left. */
export function isTargeted({ target, isOwn }: PatchStep, identities: Identity[], metadata: Labels): boolean {
  if (!isOwn) return testOf(target)(identities, metadata);
  return identities.some((identity) =>
    Object.entries(identity).every(([field, value]) => target[field as keyof Target] === value),
  );
}
