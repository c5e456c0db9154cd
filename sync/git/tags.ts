// Which tag a Source follows.

import compare from "semver/functions/compare-build.js";
import satisfies from "semver/functions/satisfies.js";

export interface TagChoice {
  tag?: string;
  tagRange?: string;
}

/** Of two names for one version, such as `1.0.0` and `v1.0.0`, the choice is always the same. */
export function chooseTag(names: string[], { tag, tagRange = "*" }: TagChoice): string {
  if (tag !== undefined) {
    if (!names.includes(tag)) throw new Error(`the tag ${tag} does not exist`);
    return tag;
  }
  const matching = names.filter((name) => satisfies(name, tagRange));
  const highest = matching.sort().sort(compare).at(-1);
  if (highest === undefined) throw new Error(`no tag is a version in the range ${tagRange}`);
  return highest;
}
