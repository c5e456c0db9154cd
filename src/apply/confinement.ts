// Keeps a source to the namespaces and kinds that its operator allows it.
import { specOf } from "../resources/kind.ts";
import type { ObjectRef, Owner } from "../resources/object.ts";
import { Source } from "../resources/registry.ts";
import type { Rows } from "../store/view.ts";

/** Why the writer may not touch the object, if it is a source that is confined away from it. */
export function outOfBounds(rows: Rows, writer: Owner, { kind, namespace }: ObjectRef): string | undefined {
  const source = writer.type === "source" && rows.get(Source, writer.name);
  if (!source) return undefined;
  const { namespaces, kinds } = specOf(Source, source);
  const confined = `Source ${source.metadata.name} is confined to`;
  if (kinds && !kinds.includes(kind)) return `is not allowed: ${confined} the kinds ${kinds.join(", ")}`;
  // What has no namespace is shared by all of them, so it takes being named.
  const isWithin = !namespaces || (namespace === undefined ? kinds !== undefined : namespaces.includes(namespace));
  return isWithin ? undefined : `is not allowed: ${confined} the namespaces ${namespaces?.join(", ")}`;
}
