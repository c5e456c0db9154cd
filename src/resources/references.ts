import { DEFAULT_NAMESPACE, type ObjectRef } from "./object.ts";
import { kindOf } from "./registry.ts";
import { fieldsWhere, visitValues } from "./schema.ts";

export const referenceFieldsOf = fieldsWhere((schema) => schema["x-refers"]);

/** What an object names. References stay in its namespace; a kind without one may name a namespace beside them. */
export function referencesOf(object: { kind: string; metadata: { namespace?: string }; spec: object }): ObjectRef[] {
  const references: ObjectRef[] = [];
  for (const { path, schema } of referenceFieldsOf(kindOf(object))) {
    const { kind, namespaced } = kindOf({ kind: schema["x-refers"] as string });
    visitValues(object.spec, path, (name, holder) => {
      const namespace = object.metadata.namespace ?? (holder.namespace as string | undefined) ?? DEFAULT_NAMESPACE;
      references.push({ kind, name: name as string, namespace: namespaced ? namespace : undefined });
    });
  }
  return references;
}
