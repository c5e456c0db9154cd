// Turns a parsed document or request body into a valid manifest, and an object back into its written form.
import * as z from "zod";
import { setOwn } from "../runtime/own.ts";
import { labelKey, labels, objectName, shortName } from "./field.ts";
import { checkSpec, type FieldProblem, type Kind } from "./kind.ts";
import { scrubLastApplied } from "./last-applied.ts";
import { API_VERSION, DEFAULT_NAMESPACE, type DeclaredMetadata, type Manifest, type Spec } from "./object.ts";
import { findKind, KINDS, kindOf } from "./registry.ts";
import { type FieldSchema, formatPath, specSchemaOf } from "./schema.ts";
import { sharedLabels, sharedSpec } from "./shared-parts.ts";
import { kindSuggestion, suggestion } from "./suggest.ts";

/** Set to "true" on a manifest, it takes the object over from its present owner. */
export const ADOPT_ANNOTATION = "drover/adopt";

const DEEPEST_NESTING = 32;

export const metadataSchema = z.strictObject({
  name: objectName,
  namespace: shortName.optional(),
  labels: labels.optional(),
  annotations: z.record(labelKey, z.string().max(256 * 1024)).optional(),
  uid: z.guid("must be a UUID").optional(),
  resourceVersion: z.string().optional(),
  redacted: z.array(z.string()).optional(),
});

/** Written by drover, and ignored when an object that was read is sent back. */
export const SERVER_METADATA = ["generation", "creationTimestamp", "deletionTimestamp", "finalizers", "owner"];

export type ManifestResult =
  { manifest: Manifest; problems?: undefined } | { manifest?: undefined; problems: FieldProblem[] };

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isTooDeep(value: unknown, depth: number = 0): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth > DEEPEST_NESTING || Object.values(value).some((inner) => isTooDeep(inner, depth + 1));
}

/** A key with nothing after it means the same as no key. */
function withoutNulls(value: unknown, depth: number): unknown {
  // No schema is this deep, so validation refuses whatever is left.
  if (depth > DEEPEST_NESTING) return value;
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, depth + 1));
  if (!isMapping(value)) return value;
  const copy: Record<string, unknown> = {};
  for (const key in value)
    if (value[key] !== null && value[key] !== undefined) setOwn(copy, key, withoutNulls(value[key], depth + 1));
  return copy;
}

/** A key or kind as it may appear in a message. Anything odd may be a piece of a secret, so it is not repeated. */
export function quoted(word: unknown): string {
  return typeof word === "string" && /^[-\w./]{1,64}$/.test(word) ? `"${word}"` : "(not shown)";
}

function unknownField(path: FieldProblem["path"], key: string, known: string[]): FieldProblem {
  return { path: [...path, key], message: `unknown field ${quoted(key)}${suggestion(key, known)}` };
}

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping",
  record: "a mapping",
};

function problemsFrom(issue: z.core.$ZodIssue, prefix: string[], schema: FieldSchema): FieldProblem[] {
  const path = [...prefix, ...(issue.path as FieldProblem["path"])];
  if (issue.code === "unrecognized_keys") {
    const holder = issue.path.reduce<FieldSchema | undefined>(
      (parent, step) => (typeof step === "number" ? parent?.items : parent?.properties?.[step as string]),
      schema,
    );
    return issue.keys.map((key) => unknownField(path, key, Object.keys(holder?.properties ?? {})));
  }
  if (issue.input === undefined && issue.code !== "custom") return [{ path, message: "is required" }];
  switch (issue.code) {
    case "invalid_type": {
      const needsQuotes = issue.expected === "string" && typeof issue.input !== "object";
      return [
        {
          path,
          message: `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}${needsQuotes ? "; put it in quotes" : ""}`,
        },
      ];
    }
    case "invalid_value":
      return [{ path, message: `must be one of ${issue.values.filter(Boolean).join(", ")}` }];
    case "invalid_key":
      return [{ path, message: `the key ${issue.issues[0]?.message}` }];
    default:
      return [{ path, message: issue.message }];
  }
}

function readMetadata(kind: Kind, written: unknown, problems: FieldProblem[]): DeclaredMetadata | undefined {
  if (isMapping(written)) for (const name of SERVER_METADATA) delete written[name];
  if (isMapping(written) && isMapping(written.annotations)) scrubLastApplied(kind, written.annotations);
  const { data, success } = metadataSchema.safeParse(written);
  if (!success) {
    const schema = z.toJSONSchema(metadataSchema) as FieldSchema;
    const issues = metadataSchema.safeParse(written, { reportInput: true }).error?.issues ?? [];
    problems.push(...issues.flatMap((issue) => problemsFrom(issue, ["metadata"], schema)));
  } else if (kind.namespaced) {
    data.namespace ??= DEFAULT_NAMESPACE;
  } else if (data.namespace !== undefined) {
    problems.push({ path: ["metadata", "namespace"], message: `a ${kind.kind} has no namespace` });
  }
  return data;
}

/** Checks a document against its kind, and reports all that is wrong with it at once. */
export function readManifest(document: unknown): ManifestResult {
  if (!isMapping(document)) return { problems: [{ path: [], message: "must be a mapping with apiVersion and kind" }] };
  const {
    apiVersion,
    kind: kindName,
    metadata: writtenMetadata,
    status: _,
    ...rest
  } = withoutNulls(document, 0) as Spec;
  const problems: FieldProblem[] = [];
  if (apiVersion !== API_VERSION) {
    const cause = apiVersion === undefined ? "is required" : `${quoted(apiVersion)} is unknown`;
    problems.push({ path: ["apiVersion"], message: `${cause}; use ${API_VERSION}` });
  }
  const kind = findKind(kindName as string);
  if (!kind) {
    const names = KINDS.map((each) => each.kind);
    const message =
      kindName === undefined
        ? "is required"
        : `unknown kind ${quoted(kindName)}${typeof kindName === "string" ? kindSuggestion(kindName, names) : ""}`;
    return { problems: [...problems, { path: ["kind"], message }] };
  }
  const metadata = readMetadata(kind, writtenMetadata, problems);
  const { spec: nestedSpec = {}, ...strays } = rest;
  if (!kind.inlineSpec) problems.push(...Object.keys(strays).map((key) => unknownField([], key, ["metadata", "spec"])));
  const written = (kind.inlineSpec ? rest : nestedSpec) as Spec;
  const spec = isTooDeep(written) ? written : sharedSpec(kind, written);
  for (const issue of checkSpec(kind, spec)) problems.push(...problemsFrom(issue, specPath(kind), specSchemaOf(kind)));
  if (!metadata || problems.length > 0) return { problems };
  metadata.labels &&= sharedLabels(metadata.labels);
  return { manifest: { apiVersion: API_VERSION, kind: kind.kind, metadata, spec } };
}

/** Where a kind's spec stands in the written form. */
export function specPath(kind: Kind): string[] {
  return kind.inlineSpec ? [] : ["spec"];
}

/** `spec.volumes[0].name: is required` */
export function describeProblem({ path, message }: FieldProblem): string {
  const shown = path.filter((step) => typeof step === "number" || quoted(step).startsWith('"'));
  return shown.length > 0 ? `${formatPath(shown)}: ${message}` : message;
}

/** An object as manifests and the API spell it. */
export function toWritten(object: Manifest<object>): object {
  if (!kindOf(object).inlineSpec) return object;
  const { spec, ...rest } = object;
  return { ...rest, ...spec };
}

/** The reverse of `toWritten`, for objects that are known to be valid. */
export function fromWritten<T extends Manifest<object>>(written: Omit<T, "spec">): T {
  if (!kindOf(written).inlineSpec) return written as T;
  const { apiVersion, kind, metadata, status, ...spec } = written as Spec;
  return { apiVersion, kind, metadata, spec, status } as unknown as T;
}
