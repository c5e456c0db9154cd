// Finds, hides and restores sensitive fields. They may sit in nested objects, but not in lists.
import { rememberRecent } from "../runtime/memo.ts";
import { idOf, type Manifest, refOf, type Spec } from "./object.ts";
import { kindOf } from "./registry.ts";
import { fieldsWhere, formatPath } from "./schema.ts";

export const sensitiveFieldsOf = fieldsWhere((schema) => schema["x-sensitive"]);

export function valueAt(root: unknown, path: Array<string | number>): unknown {
  return path.reduce<unknown>((value, step) => (value as Spec | undefined)?.[step], root);
}

export function withValueAt(spec: Spec, [step = "", ...rest]: string[], value: unknown): Spec {
  const { [step]: inner, ...others } = spec;
  const replacement = rest.length > 0 ? withValueAt((inner ?? {}) as Spec, rest, value) : value;
  return replacement === undefined ? others : { ...others, [step]: replacement };
}

export function sensitivePathsIn(object: Manifest): string[][] {
  return sensitiveFieldsOf(kindOf(object))
    .map(({ path }) => path)
    .filter((path) => valueAt(object.spec, path) !== undefined);
}

export function sensitiveFieldId(object: Manifest, path: string[]): string {
  return `${idOf(refOf(object))} ${formatPath(path)}`;
}

const specHoldsSensitiveValue = rememberRecent((spec: Spec, kind: string): boolean =>
  sensitiveFieldsOf(kindOf({ kind })).some(({ path }) => valueAt(spec, path) !== undefined),
);

export function holdsSensitiveValue(object: Manifest): boolean {
  return specHoldsSensitiveValue(object.spec, object.kind);
}

/** The object without its sensitive values, and with their paths in `metadata.redacted`. */
export function redact<T extends Manifest>(object: T): T {
  if (!holdsSensitiveValue(object)) return object;
  const paths = sensitivePathsIn(object);
  return {
    ...object,
    metadata: { ...object.metadata, redacted: paths.map(formatPath) },
    spec: paths.reduce((spec, path) => withValueAt(spec, path, undefined), object.spec),
  };
}

/** The spec of a manifest that was read redacted, with the hidden values taken from the stored object. */
export function unredactedSpec({ metadata, spec }: Manifest, stored: Manifest): Spec {
  return sensitivePathsIn(stored)
    .filter((path) => metadata.redacted?.includes(formatPath(path)) && valueAt(spec, path) === undefined)
    .reduce((restored, path) => withValueAt(restored, path, valueAt(stored.spec, path)), spec);
}
