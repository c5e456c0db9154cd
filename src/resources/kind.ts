import type * as z from "zod";
import type { Manifest, Resource, Spec } from "./object.ts";

/** What is wrong with one field. The message never repeats the value, which may be secret. */
export interface FieldProblem {
  path: Array<string | number>;
  message: string;
}

type ResourceFrom<S extends z.ZodObject, Status extends z.ZodObject> = Resource<z.input<S>, z.output<Status>>;

/** The one declaration of a kind. Validation, schemas, references, redaction, tables and docs derive from it. */
export interface Kind<S extends z.ZodObject = z.ZodObject, Status extends z.ZodObject = z.ZodObject> {
  kind: string;
  plural: string;
  shortNames: string[];
  namespaced: boolean;
  description: string;
  spec: S;
  /** Everything in the status but `conditions`, which all kinds have. */
  status: Status;
  /** In manifests and the API the spec's fields stand at the top level, as in a Kubernetes Secret. */
  inlineSpec?: true;
  /** The cells of `drover get`, by heading, between the name and the age. */
  columns(object: ResourceFrom<S, Status>): Record<string, string | number | undefined>;
  /** Whether declaring this reaches into a host, so that only an admin or a trusted source may. */
  privileged?(spec: z.output<S>): boolean;
  /** The fields whose change replaces the object, though they are immutable only in some places. */
  replacedBy?(before: z.output<S>, after: z.output<S>): string[][];
  /** Changes that are refused outright, beyond those to immutable fields. */
  checkChange?(before: z.output<S>, after: z.output<S>): FieldProblem[];
}

export type ResourceOf<K extends Kind> = ResourceFrom<K["spec"], K["status"]>;
export type ManifestOf<K extends Kind> = Manifest<z.input<K["spec"]>>;
export type SpecOf<K extends Kind> = z.output<K["spec"]>;

export function defineKind<S extends z.ZodObject, Status extends z.ZodObject>(kind: Kind<S, Status>): Kind<S, Status> {
  return kind;
}

const effectiveSpecs = new WeakMap<object, unknown>();

/** The spec with defaults applied and quantities as numbers. Specs are stored as declared and read through this. */
export function specOf<K extends Kind>(kind: K, { spec }: { spec: object }): SpecOf<K> {
  let effective = effectiveSpecs.get(spec);
  if (effective === undefined) {
    effective = kind.spec.parse(spec);
    effectiveSpecs.set(spec, effective);
  }
  return effective as SpecOf<K>;
}

/** Validates a spec, keeping the result for `specOf`. */
export function checkSpec(kind: Kind, spec: Spec): z.core.$ZodIssue[] {
  if (effectiveSpecs.has(spec)) return [];
  const result = kind.spec.safeParse(spec);
  if (!result.success) return kind.spec.safeParse(spec, { reportInput: true }).error?.issues ?? [];
  effectiveSpecs.set(spec, result.data);
  return [];
}
