// Reads what git's plumbing commands print.
import type { Entry } from "../../src/manifests/tree.ts";

export interface HashedEntry extends Entry {
  hash: string;
}

export interface EntryChange {
  path: string;
  existed: boolean;
  /** Absent if it is gone. */
  entry: HashedEntry | undefined;
}

const ABSENT = "000000";
const TYPES: Record<string, Entry["type"]> = { "040000": "folder", "120000": "link", "160000": "submodule" };

/** A record that was passed over would read as a removal. */
function* recordsIn(output: string, record: RegExp): Generator<string[]> {
  let length = 0;
  for (const match of output.matchAll(record)) {
    length += match[0].length;
    yield match;
  }
  if (length < output.length) throw new Error("git's list of files cannot be read");
}

/** From `ls-tree -z`, as changes to an empty tree. */
export function* listedEntries(listing: string): Generator<EntryChange> {
  for (const [, mode = "", hash = "", path = ""] of recordsIn(listing, /(\d+) \w+ (\w+)\t([^\0]*)\0/gy))
    yield { path, existed: false, entry: { path, type: TYPES[mode] ?? "file", hash } };
}

/** From `diff-tree -z`. */
export function* changedEntries(diff: string): Generator<EntryChange> {
  for (const [, was, mode = "", hash = "", path = ""] of recordsIn(diff, /:(\d+) (\d+) \w+ (\w+) \w\0([^\0]*)\0/gy)) {
    const entry = mode === ABSENT ? undefined : { path, type: TYPES[mode] ?? "file", hash };
    yield { path, existed: was !== ABSENT, entry };
  }
}

/** Splits what `cat-file --batch` prints: for each object a line `HASH TYPE SIZE`, its bytes and a newline. */
export function splitBatch(output: Buffer, types: string[]): Buffer[] {
  let at = 0;
  return types.map((expected) => {
    const start = output.indexOf("\n", at) + 1;
    const [hash, type, size] = output.toString("latin1", at, start - 1).split(" ");
    at = start + Number(size) + 1;
    if (type !== expected || !(at > start && at <= output.length))
      throw new Error(`the repository lacks the object ${hash}`);
    return output.subarray(start, at - 1);
  });
}
