import fs, { type Dirent } from "node:fs";
import { readdir, readlink } from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import pMap from "p-map";
import { MIB } from "../resources/quantity.ts";
import { FILE_TOO_LARGE, isTooLarge, LARGEST_READING_MIB, READING_TOO_LARGE } from "./limits.ts";
import type { Content, Entry, Tree } from "./tree.ts";

const FILES_AT_ONCE = 16;
/** It was a regular file when listed, but may have become a link or a pipe since. */
const FLAGS = fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;
// On many small files, these take half the time of a FileHandle.
const open = promisify(fs.open);
const fstat = promisify(fs.fstat);
const readFile = promisify(fs.readFile);
const close = promisify(fs.close);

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

  /** Rejects if together they are too large. */
  async read(files: string[]): Promise<Content[]> {
    let roomBytes = LARGEST_READING_MIB * MIB;
    const readOne = async (file: string): Promise<Content> => {
      const descriptor = await open(path.join(this.root, file), FLAGS);
      try {
        const { size } = await fstat(descriptor);
        if (isTooLarge(size)) return { refusal: FILE_TOO_LARGE };
        roomBytes -= size;
        if (roomBytes < 0) throw new Error(READING_TOO_LARGE);
        return await readFile(descriptor);
      } finally {
        await close(descriptor);
      }
    };
    const refuse = (error: NodeJS.ErrnoException): Content | Promise<never> =>
      error.code ? { refusal: `cannot be read (${error.code})` } : Promise.reject(error);
    return pMap(files, (file) => readOne(file).catch(refuse), { concurrency: FILES_AT_ONCE });
  }
}
