// Reads what a command is pointed at, by the rules that a sync would apply to it.

import { createReadStream, existsSync } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import path from "node:path";
import type { Readable } from "node:stream";
import { systemClock } from "../runtime/clock.ts";
import { cutFiles, type Files } from "./cut-files.ts";
import { duplicatesIn } from "./duplicates.ts";
import { type FoundFiles, findFiles } from "./find-files.ts";
import { FolderTree } from "./folder-tree.ts";
import { KUSTOMIZATION_NAMES } from "./kustomize/steps.ts";
import { FILE_TOO_LARGE, isTooLarge } from "./limits.ts";
import { type Declaration, readSections } from "./parse.ts";
import { printable } from "./place.ts";
import { keysOfUser } from "./sops/keys.ts";
import type { Content } from "./tree.ts";

export interface PathReading {
  manifests: Declaration[];
  /** Documents that belong to other tools. */
  skipped: number;
  errors: string[];
}

async function readStream(name: string, stream: Readable): Promise<Files> {
  const only = (content: Content): Files => ({ files: [name], contents: [content], errors: [] });
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (isTooLarge(size)) return only({ refusal: FILE_TOO_LARGE });
  }
  return only(Buffer.concat(chunks));
}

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

async function readFolder(given: string): Promise<Files> {
  const { tree, shown, found } = await findIn(given);
  const { files, errors } = found;
  const recipes = found.recipes && new Map(Array.from(found.recipes, ([file, own]) => [shown(file), own]));
  return { files: files.map(shown), contents: await tree.read(files), errors, recipes };
}

async function readFiles(given: string): Promise<Files> {
  if (given === "-") return readStream("stdin", process.stdin);
  try {
    if (KUSTOMIZATION_NAMES.includes(path.basename(given)) && existsSync(given))
      return await readFolder(path.dirname(given));
    return await ((await stat(given)).isDirectory() ? readFolder(given) : readStream(given, createReadStream(given)));
  } catch (error) {
    const { code, path: file = given } = error as NodeJS.ErrnoException;
    if (code === undefined) throw error;
    const cause = code === "ENOENT" ? "no such file or folder" : `cannot be read (${code})`;
    return { files: [], contents: [], errors: [`${printable(file)}: ${cause}`] };
  }
}

/** The manifests in a file, in a folder, or on standard input (`-`). */
export async function readPath(given: string): Promise<PathReading> {
  const found = await readFiles(given);
  const readings = await readSections(systemClock, await cutFiles(systemClock, found), await keysOfUser());
  const manifests = readings.flatMap(({ declarations }) => declarations);
  return {
    manifests,
    skipped: readings.reduce((sum, { skipped }) => sum + skipped, 0),
    errors: [...found.errors, ...readings.flatMap(({ errors }) => errors), ...duplicatesIn(manifests)],
  };
}
