import { duplicatesIn } from "../manifests/duplicates.ts";
import type { Declaration } from "../manifests/parse.ts";
import { describePlace } from "../manifests/place.ts";
import { type PathReading, readPath, rewordedFault } from "../manifests/read-path.ts";
import { ApiError } from "../resources/api.ts";
import { describeRef, refOf } from "../resources/object.ts";
import { firstOf } from "../runtime/text.ts";
import { counted, oneLine, tell } from "./terminal.ts";

const MOST_NAMED = 5;

/** Prints each fault on a line of its own, which editors can jump to, and returns the error that sums them up. */
export function refusal(faults: string[]): Error {
  tell(faults.map(oneLine).join("\n"));
  return new Error(`${counted(faults.length, "problem")} found; nothing was changed`);
}

/** The server knows items by position; people know them by file and line. Undefined if the error is not about items. */
export function faultsIn(error: unknown, items: Declaration[]): string[] | undefined {
  if (!(error instanceof ApiError) || !error.causes.some(({ item }) => item !== undefined)) return undefined;
  return error.causes.map(({ item = -1, field, message }) => {
    const at = items[item];
    const reworded = at && field && rewordedFault(at, field, message);
    if (reworded) return reworded;
    const cause = field ? `${field}: ${message}` : message;
    return at ? `${describePlace(at)}: ${describeRef(refOf(at.manifest))}${field && ":"} ${cause}` : cause;
  });
}

export async function readPaths(paths: string[]): Promise<PathReading> {
  const readings = await Promise.all([...new Set(paths)].map((path) => readPath(path)));
  const declarations = readings.flatMap(({ manifests }) => manifests);
  const errors = readings.flatMap((reading) => reading.errors);
  const skipped = readings.reduce((sum, reading) => sum + reading.skipped, 0);
  const unlisted = readings.flatMap((reading) => reading.unlisted);
  return {
    manifests: declarations,
    skipped,
    unlisted,
    locked: readings.flatMap((reading) => reading.locked),
    errors: errors.length > 0 ? errors : duplicatesIn(declarations),
  };
}

/** Throws unless every path can be read and every manifest is valid. */
export async function readManifestFiles(paths: string[]): Promise<Declaration[]> {
  const { manifests, skipped, unlisted, locked, errors } = await readPaths(paths);
  if (errors.length > 0) throw refusal(errors);
  if (skipped > 0) tell(`Skipped ${counted(skipped, "document")} of other tools.`);
  for (const why of firstOf(locked, MOST_NAMED)) tell(`  ${oneLine(why)}`);
  if (unlisted.length > 0) {
    const named = oneLine(unlisted.slice(0, MOST_NAMED).join(", ")) + (unlisted.length > MOST_NAMED ? ", …" : "");
    tell(`Left out ${counted(unlisted.length, "file")} that no kustomization lists: ${named}`);
  }
  return manifests;
}
