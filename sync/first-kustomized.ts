// A release that took kustomizations for another tool's files may have made objects which they leave out or move.
// Nobody has asked for those to go, so the first reading that would remove them is refused.
import { IGNORE_FILE } from "../src/manifests/limits.ts";
import { fileError } from "../src/manifests/place.ts";
import { describeRef, parseId } from "../src/resources/object.ts";
import type { SourceFile } from "../src/resources/records.ts";
import type { Listing } from "./origin.ts";

const WAY_OUT = `change the kustomization, remove the manifest, or list the kustomization in ${IGNORE_FILE}`;

/** `oldSalt` starts the digests of what such a release has read. */
export function lossesToKustomize(
  listing: Listing,
  outdated: SourceFile[],
  prune: string[],
  oldSalt: string,
): string[] {
  if (!listing.recipes) return [];
  const [pruned, unlisted] = [new Set(prune), new Set(listing.unlisted)];
  return outdated.flatMap(({ metadata: { name }, digest, objects }) => {
    if (!digest.startsWith(oldSalt)) return [];
    const isAsItWas = unlisted.has(name) || listing.digests.get(name)?.startsWith(digest.slice(oldSalt.length));
    const lost = isAsItWas && objects.find((id) => pruned.has(id));
    if (!lost) return [];
    const cause = `kustomizations are now carried out, which would remove ${describeRef(parseId(lost))}; ${WAY_OUT}`;
    return fileError(name, cause);
  });
}
