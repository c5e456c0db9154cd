// Puts what is wrong with a field in Terraform's terms, pointing at the attribute.
import { ApiError } from "../src/resources/api.ts";
import type { FieldProblem } from "../src/resources/kind.ts";
import { formatPath } from "../src/resources/schema.ts";
import { diagnosticsOf, error } from "./plugin/diagnostics.ts";
import type { Diagnostic, Path } from "./plugin/messages.ts";
import { type Attribute, inTerraformWords } from "./schema/attribute.ts";

type FieldPath = FieldProblem["path"];

/** As much of a path of fields as names attributes and items of lists. */
export function pathTo(attribute: Attribute, [step, ...rest]: FieldPath): Path {
  const below = (first: Path["steps"][number], inner: Attribute): Path => ({
    steps: [first, ...pathTo(inner, rest).steps],
  });
  if (attribute.type === "list" && step !== undefined) return below({ index: Number(step) }, attribute.element);
  const inner = attribute.type === "object" && attribute.attributes.find(({ field }) => field === step);
  return inner ? below({ attribute: inner.name }, inner) : { steps: [] };
}

export function showPath({ steps }: Path): string {
  return formatPath(steps.map((step) => ("index" in step ? step.index : step.attribute)));
}

/** In Terraform the fields of metadata and spec stand side by side. */
export function flattened(path: FieldPath): FieldPath {
  return path[0] === "metadata" || path[0] === "spec" ? path.slice(1) : path;
}

export function diagnose(summary: string, root: Attribute, { path, message }: FieldProblem): Diagnostic {
  const at = pathTo(root, path);
  const cause = inTerraformWords(message, root);
  return at.steps.length > 0 ? error(summary, `${showPath(at)}: ${cause}`, at) : error(summary, cause);
}

/** Any error, with a diagnostic for each field that the server found fault with. */
export function diagnoseError(summary: string, root: Attribute, thrown: unknown): Diagnostic[] {
  if (!(thrown instanceof ApiError) || thrown.causes.length === 0) return diagnosticsOf(thrown, summary);
  return thrown.causes.map(({ field, message }) =>
    diagnose(summary, root, { path: flattened(field.match(/[^.[\]]+/g) ?? []), message }),
  );
}
