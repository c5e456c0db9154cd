// The tree that a folder on the user's machine belongs to.
import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import path from "node:path";
import { type FoundFiles, findFiles } from "./find-files.ts";
import { FolderTree } from "./folder-tree.ts";

export function repositoryAround(folder: string): string | undefined {
  if (existsSync(path.join(folder, ".git"))) return folder;
  return path.dirname(folder) === folder ? undefined : repositoryAround(path.dirname(folder));
}

/** Within a checkout, links and ignore files reach as far as they will once it is pushed. */
export async function findIn(
  given: string,
): Promise<{ tree: FolderTree; shown(file: string): string; found: FoundFiles }> {
  const folder = await realpath(given);
  const repository = repositoryAround(folder);
  for (let root = repository ?? folder; ; root = path.dirname(root)) {
    const tree = new FolderTree(root, repository ? "repository" : "folder");
    const shown = (file: string): string => path.join(given, path.relative(folder, path.join(tree.root, file)));
    const found = await findFiles(tree, path.relative(root, folder), shown);
    // Outside a checkout, the tree grows until it holds the bases of an overlay.
    const lacksBase = found.recipes && found.errors.some((error) => /: \.\.\S* leads out of the folder/.test(error));
    if (!lacksBase || root === path.dirname(root)) return { tree, shown, found };
  }
}
