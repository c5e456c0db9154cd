import { fileOf } from "../../src/apply/origin.ts";
import { keyOf, type ObjectRef, type Owner, type Resource } from "../../src/resources/object.ts";
import { Source } from "../../src/resources/registry.ts";
import type { View } from "../../src/store/view.ts";

export interface Declaration {
  owner?: Owner;
  file?: string;
  /** The commit in force. */
  revision?: string;
}

/** Where an object is declared; for a child, where its parent is. */
export function declarationOf(view: View, ref: ObjectRef, owner: Owner | undefined): Declaration {
  if (owner?.type === "parent") {
    const parent = { kind: owner.kind, name: owner.name, namespace: ref.namespace };
    return declarationOf(view, parent, (view.get(parent, keyOf(parent)) as Resource | undefined)?.metadata.owner);
  }
  if (owner?.type !== "source") return { owner };
  return { owner, file: fileOf(view, owner, ref), revision: view.get(Source, owner.name)?.status.revision };
}
