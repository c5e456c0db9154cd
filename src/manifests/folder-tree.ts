import type { Dirent } from "node:fs";
import { constants, open, readdir, readlink } from "node:fs/promises";
import path from "node:path";
import pMap from "p-map";
import { FILE_TOO_LARGE, isTooLarge } from "./limits.ts";
import type { Content, Entry, Tree } from "./tree.ts";

const FILES_AT_ONCE = 16;

function typeOf(found: Dirent): Entry["type"] {
  if (found.isSymbolicLink()) return "link";
  if (found.isDirectory()) return "folder";
  return found.isFile() ? "file" : "special";
}

/** A folder on disk. Each of its subfolders is listed once, so make a new one for each look. */
export class FolderTree implements Tree {
  readonly noun: Tree["noun"];
  readonly root: string;
  readonly listed = new Map<string, Map<string, Entry>>();

  /** `root` must have no links on its own path. */
  constructor(root: string, noun: Tree["noun"] = "folder") {
    this.root = root;
    this.noun = noun;
  }

  async list(folder: string): Promise<Map<string, Entry>> {
    const known = this.listed.get(folder);
    if (known) return known;
    const found = await readdir(path.join(this.root, folder), { withFileTypes: true });
    const prefix = folder && `${folder}/`;
    const entries = new Map(found.map((each) => [each.name, { path: prefix + each.name, type: typeOf(each) }]));
    this.listed.set(folder, entries);
    return entries;
  }

  async linkTarget(link: string): Promise<string> {
    const location = path.join(this.root, link);
    const target = await readlink(location);
    // In a commit an absolute link always leads out; in a plain folder it may well stay inside.
    return path.isAbsolute(target) && this.noun === "folder" ? path.relative(path.dirname(location), target) : target;
  }

  read(files: string[]): Promise<Content[]> {
    return pMap(files, (file) => this.#readFile(file).catch(({ code }) => ({ refusal: `cannot be read (${code})` })), {
      concurrency: FILES_AT_ONCE,
    });
  }

  async #readFile(file: string): Promise<Content> {
    // It was a regular file when listed, but may have become a link or a pipe since.
    const handle = await open(path.join(this.root, file), constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      return isTooLarge((await handle.stat()).size) ? { refusal: FILE_TOO_LARGE } : await handle.readFile();
    } finally {
      await handle.close();
    }
  }
}
