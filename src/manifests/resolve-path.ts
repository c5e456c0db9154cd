import { LONGEST_LINK, MOST_LINK_HOPS } from "./limits.ts";
import type { Entry, Tree } from "./tree.ts";

/** Follows a path and the links on it without ever leaving the tree. Returns what is there, or why nothing is. */
export async function resolvePath(tree: Tree, path: string): Promise<Entry | string> {
  const outside = `leads out of the ${tree.noun}`;
  const steps = path.split("/");
  const trail: Entry[] = [{ path: "", type: "folder" }];
  let hops = 0;
  for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
    const here = trail.at(-1) as Entry;
    if (step === "" || step === ".") continue;
    if (here.type === "submodule") return "leads into a submodule, which drover does not read";
    if (step === "..") {
      trail.pop();
      if (trail.length === 0) return outside;
      continue;
    }
    const entry = here.type === "folder" ? (await tree.list(here.path)).get(step) : undefined;
    if (!entry) return `leads to nothing in the ${tree.noun}`;
    if (entry.type !== "link") {
      trail.push(entry);
      continue;
    }
    if (++hops > MOST_LINK_HOPS) return "leads round in a circle of links";
    const target = await tree.linkTarget(entry.path);
    if (target.startsWith("/")) return outside;
    if (target.length > LONGEST_LINK) return `has a target of over ${LONGEST_LINK} characters`;
    steps.unshift(...target.split("/"));
  }
  return trail.at(-1) as Entry;
}
