import { duplicatesIn } from "../manifests/duplicates.ts";
import type { Declaration } from "../manifests/parse.ts";
import { readPath } from "../manifests/read-path.ts";
import { counted, oneLine, tell } from "./terminal.ts";

/** Prints each fault on a line of its own, which editors can jump to, and returns the error that sums them up. */
export function refusal(faults: string[]): Error {
  tell(faults.map(oneLine).join("\n"));
  return new Error(`${counted(faults.length, "problem")} found; nothing was changed`);
}

/** Throws unless every path can be read and every manifest is valid. */
export async function readManifestFiles(paths: string[]): Promise<Declaration[]> {
  const readings = await Promise.all([...new Set(paths)].map((path) => readPath(path)));
  const declarations = readings.flatMap(({ manifests }) => manifests);
  const errors = readings.flatMap((reading) => reading.errors);
  const faults = errors.length > 0 ? errors : duplicatesIn(declarations);
  if (faults.length > 0) throw refusal(faults);
  const skipped = readings.reduce((sum, reading) => sum + reading.skipped, 0);
  if (skipped > 0) tell(`Skipped ${counted(skipped, "document")} of other tools.`);
  return declarations;
}
