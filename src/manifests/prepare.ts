// A document that is no native manifest as it stands: a kustomization has a say in it, or it is in IronCore's dialect.
import type { FieldProblem } from "../resources/kind.ts";
import type { Recipe } from "../resources/recipe.ts";
import { isInDialect } from "./ironcore/dialect.ts";
import { asWritten, translate } from "./ironcore/translate.ts";
import { build, type Growth, isLocalConfig } from "./kustomize/build.ts";
import { isNativeOnly } from "./kustomize/steps.ts";
import { type Locator, placeOf, plain, trace } from "./kustomize/traced.ts";
import type { Place } from "./place.ts";
import type { Path } from "./yaml/document.ts";

export interface Prepared {
  /** After the kustomizations, in the user's dialect. */
  written: Record<string, unknown>;
  native: Record<string, unknown>;
  /** Of `written`. While there are any, `native` is incomplete. */
  problems: FieldProblem[];
  /** Turns a problem of `native` into one of `written`. */
  asWritten(problem: FieldProblem): FieldProblem;
  placeOf(path: Path): Place;
}

/** Undefined if a kustomization drops the document, or it grows past what `fits`. Throws PatchFault, in which `subject` names it. */
export function prepare(
  document: Record<string, unknown>,
  locate: Locator,
  steps: Recipe | undefined,
  subject: string,
  fits: (growth: Growth) => boolean,
): Prepared | undefined {
  const growth = { characters: 0, copies: 0 };
  const built = steps?.length ? build(trace(document, locate), steps, subject, growth) : undefined;
  if (steps?.length && !(built && fits(growth))) return undefined;
  const written = built ? (plain(built) as typeof document) : document;
  if (steps && !isNativeOnly(steps) && isLocalConfig(written)) return undefined;
  const translation = isInDialect(document) ? translate(written) : undefined;
  return {
    written,
    native: translation?.document ?? written,
    problems: translation?.problems ?? [],
    asWritten: (problem) => (translation ? asWritten(translation, problem) : problem),
    placeOf: (path) => (built ? placeOf(built, path) : locate(path)),
  };
}
