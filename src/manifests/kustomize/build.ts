// Takes one document through its steps.
import { API_VERSION } from "../../resources/object.ts";
import type { PatchStep, Recipe } from "../../resources/recipe.ts";
import { findKind } from "../../resources/registry.ts";
import { rememberFor } from "../../runtime/memo.ts";
import { isFields, textOf } from "../yaml/scalars.ts";
import { documentsIn } from "./documents.ts";
import { patched } from "./json-patch.ts";
import { merged } from "./merge-patch.ts";
import { identityOf, isTargeted } from "./targets.ts";
import { childOf, plain, type Traced, trace, withField } from "./traced.ts";

const patchOf = rememberFor(({ patch }: PatchStep): (Traced & { size: number }) | undefined => {
  const [found] = documentsIn(patch, []);
  return found && { ...trace(found.value, found.locate), size: found.size };
});

function headOf(document: Traced): Record<string, unknown> {
  const entries = ["apiVersion", "kind", "metadata"].map((key) => [
    key,
    plain(childOf(document, key) ?? { ...document, fields: undefined }),
  ]);
  return Object.fromEntries(entries);
}

function withMetadata(document: Traced, values: object): Traced {
  return merged(
    document,
    trace({ metadata: values }, () => (childOf(document, "metadata") ?? document).place()),
  ) as Traced;
}

/** A merge never changes what a document is or is called. */
function mergedInto(document: Traced, patch: Traced): Traced | undefined {
  const result = merged(document, patch);
  if (!result) return undefined;
  const keep = (into: Traced, from: Traced | undefined, keys: string[]): Traced =>
    keys.reduce((holder, key) => withField(holder, key, childOf(from, key)), into);
  const metadata = keep(childOf(result, "metadata") ?? { place: result.place }, childOf(document, "metadata"), [
    "name",
    "namespace",
  ]);
  return withField(keep(result, document, ["apiVersion", "kind"]), "metadata", metadata);
}

/** kustomize leaves such an object out of what it builds. */
export function isLocalConfig({ metadata }: Record<string, unknown>): boolean {
  const annotations = isFields(metadata) && metadata.annotations;
  return isFields(annotations) && (textOf(annotations["config.kubernetes.io/local-config"]) ?? "false") !== "false";
}

/** What patches have added to a document. It shares their values, so it takes that room only once it is written out. */
export interface Growth {
  characters: number;
  copies: number;
}

/** Undefined if a patch deletes the document. Throws PatchFault. */
export function build(written: Traced, steps: Recipe, subject: string, growth: Growth): Traced | undefined {
  let document: Traced | undefined = written;
  let head = headOf(written);
  const identities = [identityOf(head)];
  for (const step of steps) {
    const before: Traced = document;
    if ("labels" in step) document = withMetadata(before, { labels: step.labels });
    else if ("namespace" in step) {
      const hasNone = head.apiVersion === API_VERSION && findKind(head.kind as string)?.namespaced === false;
      if (!hasNone) document = withMetadata(before, { namespace: step.namespace });
    } else if ("patch" in step && isTargeted(step, identities, (head.metadata ?? {}) as Record<string, unknown>)) {
      const patch = patchOf(step);
      growth.characters += patch?.size ?? 0;
      if (patch) document = patch.items ? patched(before, patch.items, subject, growth) : mergedInto(before, patch);
    }
    if (!document) return undefined;
    if (document === before) continue;
    head = headOf(document);
    identities.push(identityOf(head));
  }
  return document;
}
