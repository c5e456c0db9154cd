// Input past these is refused. docs/manifests.md states them.
import { MIB } from "../resources/quantity.ts";

export const LARGEST_FILE_MIB = 64;
export const LARGEST_DOCUMENT_MIB = 16;
/** Of `,`, `:`, `[`, `{`, `- ` and `? ` in one document. While it is parsed, each takes some hundred bytes. */
export const MOST_SIGNS = 2_000_000;
/** The same for the slower parser, which also keeps spaces and comments. */
export const MOST_TOKENS = 5_000_000;
export const DEEPEST_NESTING = 100;
/** Aliases may make a document stand for this many characters, and no more. */
export const LARGEST_EXPANSION = LARGEST_FILE_MIB * MIB;
/** Nor may they multiply it beyond this, so that cost follows the size of the input. */
export const LARGEST_EXPANSION_FACTOR = 200;
/** In one reading: all of a folder, or the files that a commit changes. */
export const MOST_DOCUMENTS = 1_000_000;
/** In one reading too, and again with aliases and references written out. */
export const LARGEST_READING_MIB = 512;
/** Manifest files in a folder, and files of any kind in a commit. */
export const MOST_FILES = 1_000_000;
export const MOST_LINK_HOPS = 40;
/** As on Linux. A commit can hold a longer one. */
export const LONGEST_LINK = 4096;

export const IGNORE_FILE = ".droverignore";
export const IGNORE_HINT = `if it is not for drover, list it in ${IGNORE_FILE}`;
export const FILE_TOO_LARGE = `is larger than ${LARGEST_FILE_MIB} MiB; split it, or ${IGNORE_HINT}`;
export const READING_TOO_LARGE = `there is over ${LARGEST_READING_MIB} MiB to read at once; change fewer files in one go`;

export function isTooLarge(sizeBytes: number): boolean {
  return sizeBytes > LARGEST_FILE_MIB * MIB;
}
