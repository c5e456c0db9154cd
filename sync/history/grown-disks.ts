// A disk never shrinks, so a rollback leaves one that has grown since at its present size.
import { type Kind, specOf } from "../../src/resources/kind.ts";
import { keyOf, type Manifest } from "../../src/resources/object.ts";
import { kindOf } from "../../src/resources/registry.ts";
import type { Rows } from "../../src/store/view.ts";

type Holder = Record<string | number, unknown>;

/** The manifest with the stored value wherever its kind would refuse the change. Such fields are all sizes. */
export function withGrownDisks(rows: Rows, manifest: Manifest): Manifest {
  const kind: Kind = kindOf(manifest);
  const stored = kind.checkChange && rows.get(kind, keyOf(manifest.metadata));
  const shrinking = (stored && kind.checkChange?.(specOf(kind, stored), specOf(kind, manifest))) || [];
  if (!stored || shrinking.length === 0) return manifest;
  const spec = structuredClone(manifest.spec);
  for (const { path } of shrinking) {
    let [earlier, present] = [spec as Holder, stored.spec as Holder];
    for (const step of path.slice(0, -1)) {
      earlier = earlier[step] as Holder;
      // The items of a list are told apart by name, and may have changed places.
      present = (Array.isArray(present) ? present.find(({ name }) => name === earlier.name) : present[step]) as Holder;
    }
    const field = path.at(-1) as string;
    earlier[field] = present[field];
  }
  return { ...manifest, spec };
}
