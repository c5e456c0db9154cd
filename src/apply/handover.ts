// What lets an object pass from one source to another, whichever of them commits first.
import { idOf, type Manifest, type ObjectRef, type Owner } from "../resources/object.ts";
import { SourceClaims, type SourceFile } from "../resources/records.ts";
import { defineIndex, type View } from "../store/view.ts";
import { filesDeclaring } from "./origin.ts";

/** Set to "true" on a manifest in a source, it lets go of the object and leaves it as it is. */
const RELEASE_ANNOTATION = "drover/release";

const claimsOn = defineIndex(SourceClaims, ({ objects }) => objects);

export function isReleased({ metadata }: Manifest): boolean {
  return metadata.annotations?.[RELEASE_ANNOTATION] === "true";
}

export function asReleased(manifest: Manifest): Manifest {
  return { ...manifest, metadata: { ...manifest.metadata, annotations: { [RELEASE_ANNOTATION]: "true" } } };
}

/** The files in force, of all sources but one, that declare an object. */
export function othersDeclaring(view: View, source: string, id: string): SourceFile[] {
  return view.find(filesDeclaring, id).filter(({ metadata }) => metadata.namespace !== source);
}

/** Whether another source declares the object, in its commit in force or in one that waits for the object. */
export function isWantedElsewhere(view: View, owner: Owner, ref: ObjectRef): boolean {
  if (owner.type !== "source") return false;
  const isClaimed = view.find(claimsOn, idOf(ref)).some(({ metadata }) => metadata.name !== owner.name);
  return isClaimed || othersDeclaring(view, owner.name, idOf(ref)).length > 0;
}
