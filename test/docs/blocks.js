import { readFileSync } from "node:fs";

const FENCED = /^( *)```(.*)\n([\s\S]*?)^\1```/gm;

/** The fenced blocks of a page, in order. `info` is all that follows the opening fence. */
export function blocksOf(page) {
  const text = readFileSync(page, "utf8");
  return Array.from(text.matchAll(FENCED), ({ 1: indent, 2: info, 3: body, index }) => ({
    place: `${page}:${text.slice(0, index).split("\n").length}`,
    info,
    text: body.replace(new RegExp(`^${indent}`, "gm"), ""),
  }));
}

export function proseOf(page) {
  return readFileSync(page, "utf8").replace(FENCED, "");
}

/** The commands of a block, each with what the page shows it to print, if it does. */
export function commandsIn({ info, text }) {
  const joined = text.replaceAll("\\\n", " ");
  if (/^sh\b/.test(info)) return joined.split("\n").flatMap((line) => (/^\s*[^#\s]/.test(line) ? [{ line }] : []));
  return Array.from(joined.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm), ([, line, output]) => ({ line, output }));
}
