import { describeOwner, idOf, type ObjectRef, type Owner } from "../resources/object.ts";
import { SourceFiles } from "../resources/records.ts";
import { defineIndex, type View } from "../store/view.ts";

/** By the id of each object that they declare. */
export const filesDeclaring = defineIndex(SourceFiles, ({ objects }) => objects);

/** The file in which a source declares an object. It is kept beside the object, so moving a manifest changes nothing. */
export function fileIn(view: View, source: string, id: string): string | undefined {
  return view.find(filesDeclaring, id).find(({ metadata }) => metadata.namespace === source)?.metadata.name;
}

export function fileOf(view: View, owner: Owner | undefined, ref: ObjectRef): string | undefined {
  return owner?.type === "source" ? fileIn(view, owner.name, idOf(ref)) : undefined;
}

/** `Source default (web.yaml)` */
export function describeOrigin(view: View, owner: Owner, ref: ObjectRef): string {
  const file = fileOf(view, owner, ref);
  return `${describeOwner(owner)}${file ? ` (${file})` : ""}`;
}

/** `the API (token deploy)` */
export function describeAuthor({ owner, by }: { owner: Owner; by?: string }): string {
  return `${describeOwner(owner)}${by ? ` (${by})` : ""}`;
}
