// Runs esbuild, and keeps track of the libraries that it copies, whose licences ask for their notices to go with them.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import * as esbuild from "esbuild";

const LIBRARY_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const NOTICE_FILE = /^(licen[cs]e|notice|copying|copyright)/i;
const LICENCE_SECTION = /^(#+ *licen[cs]e\b|licen[cs]e\r?\n[-=]+).*/ims;

const bundledFolders = new Set();

export async function build(options) {
  const result = await esbuild.build({ ...options, metafile: true });
  for (const input of Object.keys(result.metafile.inputs)) {
    const folder = LIBRARY_FOLDER.exec(input)?.[0];
    if (folder) bundledFolders.add(path.resolve(options.absWorkingDir, folder));
  }
  return result;
}

function noticeOf(folder) {
  const read = (file) => readFileSync(path.join(folder, file), "utf8").trim();
  const textsOf = (pattern) =>
    readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isFile() && pattern.test(entry.name))
      .map((entry) => read(entry.name));
  const { name, version, license = "see below", author } = JSON.parse(read("package.json"));
  const text =
    textsOf(NOTICE_FILE).join("\n\n") ||
    LICENCE_SECTION.exec(textsOf(/^readme/i).join("\n"))?.[0] ||
    `The library comes with no licence text.${author ? ` Its author is ${author.name ?? author}.` : ""}`;
  return `${name} ${version} (${license})\n\n${text}`;
}

/** Covers every build so far. */
export function writeNotices(file) {
  const notices = [...new Set([...bundledFolders].map(noticeOf))].sort();
  const heading = "The files in this folder hold code of the libraries below, each under its own licence.";
  writeFileSync(file, `${[heading, ...notices].join(`\n\n${"=".repeat(80)}\n`)}\n`);
}
