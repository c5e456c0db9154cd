import { hash } from "node:crypto";
import type { Freeze } from "../resources/freeze.ts";
import type { Hold } from "./hold.ts";

/** The hold of a commit in a freeze. Its digest is its own, so that no earlier approval breaks the freeze. */
export function frozen(damage: Hold | undefined, revision: string, freeze: Freeze): Hold {
  const { until = "further notice", reason } = freeze;
  return {
    revision,
    reasons: [`the source is frozen until ${until}${reason ? ` (${reason})` : ""}`, ...(damage?.reasons ?? [])],
    effects: damage?.effects ?? [],
    effectCount: damage?.effectCount ?? 0,
    digest: hash("sha256", JSON.stringify(["frozen", revision, damage?.digest])),
    freeze,
  };
}
