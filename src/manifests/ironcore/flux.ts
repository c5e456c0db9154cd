// What an object can ask of Flux, by a label or an annotation.
import { valueAt } from "../../resources/sensitive.ts";
import type { Path } from "../yaml/document.ts";
import { textOf } from "../yaml/scalars.ts";
import type { Rule } from "./rules.ts";

function askedAt(document: unknown, switchName: string, settings: string[]): Path[] {
  return ["annotations", "labels"]
    .map((holder) => ["metadata", holder, `kustomize.toolkit.fluxcd.io/${switchName}`])
    .filter((path) => settings.includes(textOf(valueAt(document, path))?.toLowerCase() ?? ""));
}

/** Flux would never delete such a machine, and without this drover would. */
export const keptFromPruning: Rule = ({ value }, out) => {
  for (const path of askedAt(value, "prune", ["disabled"])) out.set(["spec", "protect"], true, path);
};

/** Flux would not carry out such a manifest, or not its changes. */
export const leftAlone: Rule = ({ value }, out) => {
  const paths = [...askedAt(value, "reconcile", ["disabled"]), ...askedAt(value, "ssa", ["ignore", "ifnotpresent"])];
  for (const path of paths)
    out.refuse(path, "is not supported: an object follows its manifest; drover suspend pauses a whole source");
};
