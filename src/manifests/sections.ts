// Cuts a file's bytes at its document markers, so that the parts can be parsed apart and in parallel.

import { isUtf8 } from "node:buffer";
import type { Recipe } from "../resources/recipe.ts";
import { FILE_TOO_LARGE, IGNORE_HINT, isTooLarge } from "./limits.ts";
import { errorAt, fileError } from "./place.ts";

/** Whole lines of a file that parse on their own: nearly always one document. */
export interface Section {
  file: string;
  firstLine: number;
  text: string;
  /** Set if it holds what looks like a value that SOPS has encrypted. It is then the whole file, as the MAC covers that. */
  encrypted?: true;
  /** What kustomizations do to its documents, and a hash of that. */
  steps?: Recipe;
  variant?: string;
}

function encodingOf([first, second]: Buffer): string {
  // Without a byte order mark, YAML tells UTF-16 by the zero half of its first character.
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || first === 0) return "utf-16be";
  return "utf-8";
}

function countLines(text: string): number {
  let lines = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

function* cut(file: string, text: string): Generator<Section> {
  // Directives stand before the marker of the document they belong to, so such a file stays whole.
  const markers = text.startsWith("%") || text.includes("\n%") ? [] : text.matchAll(/\n(?=---[ \t\n])/g);
  let start = 0;
  let firstLine = 1;
  for (const { index } of markers) {
    const section = { file, firstLine, text: text.slice(start, index + 1) };
    yield section;
    firstLine += countLines(section.text);
    start = index + 1;
  }
  yield { file, firstLine, text: text.slice(start) };
}

/** The sections of a file. If it is no text, there are none and `errors` says why. */
export function sectionsOf(file: string, bytes: Buffer, errors: string[]): Iterable<Section> {
  if (isTooLarge(bytes.length)) {
    errors.push(fileError(file, FILE_TOO_LARGE));
    return [];
  }
  const encoding = encodingOf(bytes);
  const decoded = encoding === "utf-8" ? bytes.toString() : new TextDecoder(encoding).decode(bytes);
  // Files that were joined with cat have a byte order mark at the start of each part.
  const text = decoded.replace(/\r\n?/g, "\n").replace(/(?<=^|\n)\uFEFF/g, "");
  const damage = encoding === "utf-8" && isUtf8(bytes) ? text.indexOf("\0") : text.search(/[\0\uFFFD]/);
  if (damage < 0)
    return text.includes("ENC[AES256_GCM,") ? [{ file, firstLine: 1, text, encrypted: true }] : cut(file, text);
  const before = text.slice(0, damage);
  const place = { file, line: countLines(before) + 1, column: damage - before.lastIndexOf("\n") };
  errors.push(errorAt(place, `is not UTF-8 or UTF-16 text; save it as UTF-8, or ${IGNORE_HINT}`));
  return [];
}
