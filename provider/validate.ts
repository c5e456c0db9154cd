// Checks a configuration without a server, by the rules that the server applies.
import type { FieldProblem } from "../src/resources/kind.ts";
import { readManifest, toWritten } from "../src/resources/manifest.ts";
import { manifestOf } from "./objects.ts";
import { UNKNOWN, type Value, type Values } from "./plugin/encoding.ts";
import type { Diagnostic } from "./plugin/messages.ts";
import { diagnose, flattened } from "./problems.ts";
import type { Attribute, ObjectAttribute } from "./schema/attribute.ts";
import type { ResourceType } from "./schema/resource-type.ts";
import { TIMEOUTS } from "./schema/settings.ts";
import { childOf, toJson } from "./values.ts";

/** An unknown fails every check made of it. Terraform validates again once it is known. */
function restsOnUnknown(json: unknown, [step, ...rest]: FieldProblem["path"]): boolean {
  if (step === undefined) return json === UNKNOWN;
  return json === UNKNOWN || restsOnUnknown((json as Record<string, unknown> | undefined)?.[step], rest);
}

function problemsIn(attribute: Attribute, value: Value): FieldProblem[] {
  if (value === null || value === UNKNOWN) return [];
  const issues = attribute.reader.safeParse(toJson(attribute, value)).error?.issues ?? [];
  return issues.map(({ message }) => ({ path: [attribute.field], message }));
}

/** For attributes that have no rules between them. */
export function validateEach(summary: string, root: ObjectAttribute, config: Values): Diagnostic[] {
  return root.attributes
    .flatMap((attribute) => problemsIn(attribute, childOf(config, attribute.name)))
    .map((problem) => diagnose(summary, root, problem));
}

export function validateResource(type: ResourceType, config: Values): Diagnostic[] {
  const written = toWritten(manifestOf(type, config));
  const inObject = (readManifest(written).problems ?? [])
    .filter(({ path }) => !restsOnUnknown(written, path))
    .map(({ path, message }) => ({ path: flattened(path), message }));
  const inTimeouts = TIMEOUTS.attributes
    .flatMap((attribute) => problemsIn(attribute, childOf(config.timeouts, attribute.name)))
    .map(({ path, message }) => ({ path: [TIMEOUTS.field, ...path], message }));
  return [...inObject, ...inTimeouts].map((problem) => diagnose(`Invalid ${type.kind.kind}`, type.state, problem));
}
