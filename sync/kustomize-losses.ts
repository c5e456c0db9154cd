// A kustomization can remove objects whose manifests are still there, without anyone having asked for that.
// Taking a file out of `resources` or changing `namespace` asks for it. The cases here refuse the commit.
import { partsOf } from "../src/manifests/kustomize/steps.ts";
import { IGNORE_FILE } from "../src/manifests/limits.ts";
import { fileError } from "../src/manifests/place.ts";
import { describeRef, parseId } from "../src/resources/object.ts";
import type { SourceFile } from "../src/resources/records.ts";
import type { Listing } from "./origin.ts";

interface Transition {
  /** The files that have changed or gone, as they were. */
  outdated: SourceFile[];
  /** The files that have changed or come, as they are. */
  records: Map<string, SourceFile>;
  prune: string[];
  /** It starts the digests of a release that took kustomizations for another tool's files. */
  oldSalt: string;
}

type Cause = [what: string, wayOut: string];

const UPGRADED: Cause = [
  "kustomizations are now carried out",
  `change the kustomization, remove the manifest, or list the kustomization in ${IGNORE_FILE}`,
];
const FORGOTTEN: Cause = [
  "a kustomization now decides over this file and does not list it",
  "add the file to its resources, or delete the file",
];
const UNBUILT: Cause = [
  "the source's folder no longer has its kustomization",
  "bring that back, and take out of its resources what should go",
];
const ORPHANED: Cause = [
  "the file is now read without the kustomization that listed it",
  "bring that back, write the namespace into the file, or delete the file",
];

function causeOfLoss(
  before: SourceFile,
  isUnlisted: boolean,
  { start }: Listing,
  { records, oldSalt }: Transition,
): Cause | undefined {
  const { name } = before.metadata;
  const now = records.get(name);
  // All salts have one length.
  const [was, is] = [before, now].map((file) =>
    file?.digest ? partsOf(file.digest.slice(oldSalt.length)) : undefined,
  );
  if (!was) return undefined;
  const isStillThere = isUnlisted || was.bytes === is?.bytes;
  if (start && !start.isBuilt && before.builtAt === start.folder) {
    const isOutside = start.folder !== "" && !name.startsWith(`${start.folder}/`);
    if (isStillThere || isOutside) return UNBUILT;
  }
  // An edited file may still have the object, among the documents that are now skipped.
  if (!isStillThere)
    return now?.skipped && is?.isNativeOnly && !was.isNativeOnly && !was.isListed ? FORGOTTEN : undefined;
  if (before.digest.startsWith(oldSalt)) return UPGRADED;
  if (is?.isListed) return undefined;
  if (!was.isListed) return FORGOTTEN;
  const earlier = new Set(before.objects);
  return now?.objects.some((id) => !earlier.has(id)) ? ORPHANED : undefined;
}

export function unaskedLosses(listing: Listing, transition: Transition): string[] {
  const [{ omissions }, { outdated, prune }] = [listing, transition];
  if (prune.length === 0) return [];
  const [pruned, unlisted] = [new Set(prune), new Set(omissions?.unlisted)];
  const errors = outdated.flatMap((before) => {
    const { name } = before.metadata;
    // What a kustomization could not have had while it was built must not make it pass for another tool's now.
    const refusals = omissions?.passedOver.get(name);
    if (refusals && partsOf(before.digest).isListed) return refusals;
    const lost = before.objects.find((id) => pruned.has(id));
    const cause = lost && causeOfLoss(before, unlisted.has(name), listing, transition);
    return cause ? fileError(name, `${cause[0]}, which would remove ${describeRef(parseId(lost))}; ${cause[1]}`) : [];
  });
  return [...new Set(errors)];
}
