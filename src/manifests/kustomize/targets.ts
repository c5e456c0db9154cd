// Which documents a patch is for.
import { setFlagsFromString } from "node:v8";
import { DEFAULT_NAMESPACE } from "../../resources/object.ts";
import type { PatchStep, Target } from "../../resources/recipe.ts";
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

const REQUIREMENT = /^(!)? *([-\w./]+)(?: *(==?|!=) *([-\w.]*)| +(in|notin) *\(([-\w., ]*)\))?$/;

/** Throws if it is no selector. */
function selectorTest(selector: string | undefined): (labels: unknown) => boolean {
  const tests = (selector?.trim() ? selector.split(/,(?![^()]*\))/) : []).map((text) => {
    const [, not, key, sign, value, word, list] = REQUIREMENT.exec(text.trim()) ?? [];
    if (!key || (not && (sign || word))) throw new Error("no selector");
    const values = sign ? [value] : list?.split(",").map((each) => each.trim());
    const isNegated = Boolean(not) || sign === "!=" || word === "notin";
    return (labels: Labels): boolean =>
      isNegated !== (Object.hasOwn(labels, key) && (values?.includes(textOf(labels[key])) ?? true));
  });
  return (labels) => tests.every((test) => test(isFields(labels) ? labels : {}));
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
