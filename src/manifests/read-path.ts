// Reads what a command is pointed at, by the rules that a sync would apply to it.

import { createReadStream, existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import path from "node:path";
import type { Readable } from "node:stream";
import { idOf, refOf } from "../resources/object.ts";
import { systemClock } from "../runtime/clock.ts";
import { cutFiles, type Files } from "./cut-files.ts";
import { duplicatesIn } from "./duplicates.ts";
import { MENTIONS_IRONCORE } from "./ironcore/dialect.ts";
import { isNativeOnly, KUSTOMIZATION_NAMES } from "./kustomize/steps.ts";
import { FILE_TOO_LARGE, isTooLarge } from "./limits.ts";
import { findIn } from "./local-folder.ts";
import { type Declaration, readSections } from "./parse.ts";
import { parseSection } from "./parse-section.ts";
import { printable } from "./place.ts";
import type { Section } from "./sections.ts";
import { keysOfUser } from "./sops/keys.ts";
import type { Content } from "./tree.ts";

export interface PathReading {
  manifests: Declaration[];
  /** Documents that belong to other tools. */
  skipped: number;
  /** Files in the folder of a kustomization that does not list them. */
  unlisted: string[];
  /** For each file of core Secrets that is skipped for want of a key, its place and what to do. */
  locked: string[];
  errors: string[];
}

type Found = Files & { unlisted?: string[] };

/** The sections of the declarations whose fields stand elsewhere, or have other names, than in the manifest. */
const reworded = new WeakMap<Declaration, Section>();

/** A server's complaint about a field, at that field as the user wrote it. Undefined if the manifest is as written. */
export function rewordedFault(declaration: Declaration, field: string, message: string): string | undefined {
  const section = reworded.get(declaration);
  if (!section) return undefined;
  const steps = (field.match(/[^.[\]]+/g) ?? []).map((step) => (/^\d+$/.test(step) ? Number(step) : step));
  const blame = new Map([[idOf(refOf(declaration.manifest)), [{ path: steps, message }]]]);
  return parseSection({ ...section, blame }).errors[0];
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

async function readFolder(given: string): Promise<Found> {
  const { tree, shown, found } = await findIn(given);
  const { files, errors } = found;
  const recipes = found.recipes && new Map(Array.from(found.recipes, ([file, own]) => [shown(file), own]));
  const unlisted = found.omissions?.unlisted.map(shown);
  return { files: files.map(shown), contents: await tree.read(files), errors, recipes, unlisted };
}

async function readFiles(given: string): Promise<Found> {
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
  for (const { section, declarations } of readings) {
    const isReworded = !section.encrypted && (section.steps || MENTIONS_IRONCORE.test(section.text));
    if (isReworded) for (const declaration of declarations) reworded.set(declaration, section);
  }
  const manifests = readings.flatMap(({ declarations }) => declarations);
  const leftOut = readings.flatMap(({ section: { file, steps, text } }) =>
    isNativeOnly(steps) && MENTIONS_IRONCORE.test(text) ? file : [],
  );
  return {
    manifests,
    unlisted: [...new Set([...(found.unlisted ?? []), ...leftOut])],
    locked: readings.flatMap(({ locked }) => locked?.why ?? []),
    skipped: readings.reduce((sum, { skipped }) => sum + skipped, 0),
    errors: [...found.errors, ...readings.flatMap(({ errors }) => errors), ...duplicatesIn(manifests)],
  };
}
