// A repository's files in memory, read as a commit's are.
import { hash } from "node:crypto";
import path from "node:path";
import { findFiles } from "../../src/manifests/find-files.ts";
import { withRecipes } from "../../src/manifests/kustomize/steps.ts";

/** `files` are texts by path. */
export function memoryTree(files) {
  const folders = new Map([["", new Map()]]);
  const add = (file, type) => {
    const folder = file.slice(0, Math.max(file.lastIndexOf("/"), 0));
    if (!folders.has(folder)) {
      folders.set(folder, new Map());
      add(folder, "folder");
    }
    folders.get(folder).set(path.basename(file), { path: file, type });
  };
  for (const file of Object.keys(files)) add(file, "file");
  return {
    noun: "repository",
    list: async (folder) => folders.get(folder),
    hashOf: (file) => hash("sha256", files[file]),
    read: async (names) => names.map((file) => Buffer.from(files[file])),
  };
}

export function memorySnapshot(files, start) {
  const tree = memoryTree(files);
  const list = async () => {
    const found = await findFiles(tree, start);
    const digestOf = (file) => [file, withRecipes(tree.hashOf(file), found.recipes?.get(file))];
    return { ...found, digests: new Map(found.files.map(digestOf)) };
  };
  return { list, read: tree.read };
}
