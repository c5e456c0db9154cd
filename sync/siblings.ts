// One commit may move a manifest from one source's path to another's. Whichever source sees it first, that is no deletion.
import { outOfBounds } from "../src/apply/confinement.ts";
import { asReleased, isReleased } from "../src/apply/handover.ts";
import { idOf, refOf } from "../src/resources/object.ts";
import { Source } from "../src/resources/registry.ts";
import type { View } from "../src/store/view.ts";
import type { Change, Comparison, Declared } from "./change.ts";
import type { Snapshot } from "./origin.ts";
import type { SourceObject } from "./status.ts";

/** The change, releasing rather than pruning what the same commit gives to another source of the repository. */
export async function withMovesReleased(
  view: View,
  source: SourceObject,
  { revision, commit }: Snapshot,
  change: Change,
  compareFor: (sibling: SourceObject, snapshot: Snapshot) => Promise<Comparison>,
): Promise<Change> {
  const pruned = new Set(change.prune);
  const moved: Declared[] = [];
  for (const sibling of [...view.all(Source)]) {
    const { name } = sibling.metadata;
    if (!commit || pruned.size === 0 || name === source.metadata.name || !followsTheSame(sibling, source)) continue;
    const comparison = await compareFor(sibling, { revision, ...commit.tree.filesAt(sibling.spec.path ?? "") });
    // An error in another of its files only delays the sibling's taking over.
    for (const declared of comparison.change?.declare ?? comparison.readable ?? []) {
      const ref = refOf(declared.manifest);
      if (isReleased(declared.manifest) || outOfBounds(view, { type: "source", name }, ref)) continue;
      if (pruned.delete(idOf(ref))) moved.push({ ...declared, manifest: asReleased(declared.manifest) });
    }
  }
  return moved.length === 0 ? change : { ...change, declare: [...change.declare, ...moved], prune: [...pruned] };
}

function followsTheSame(one: SourceObject, other: SourceObject): boolean {
  const [first, second] = [one, other].map(({ spec, status }) =>
    JSON.stringify([spec.url, spec.tag, spec.tagRange, spec.branch ?? status.defaultBranch?.name]),
  );
  return first === second;
}
