import { readPath } from "../manifests/read-path.ts";
import { describeRef, idOf, type Manifest, refOf } from "../resources/object.ts";
import { counted, oneLine, tell } from "./terminal.ts";

export interface LocatedManifest {
  manifest: Manifest;
  /** `file:line` */
  place: string;
}

/** Prints each fault on a line of its own, which editors can jump to, and returns the error that sums them up. */
export function refusal(faults: string[]): Error {
  tell(faults.map(oneLine).join("\n"));
  return new Error(`${counted(faults.length, "problem")} found; nothing was changed`);
}

/** Throws unless every path can be read and every manifest is valid. */
export async function readManifestFiles(paths: string[]): Promise<LocatedManifest[]> {
  const found = new Map<string, LocatedManifest>();
  const faults: string[] = [];
  let skipped = 0;
  for (const path of paths) {
    const result = await readPath(path);
    for (const error of result.errors) faults.push(error);
    skipped += result.skipped;
    for (const { manifest, file, line } of result.manifests) {
      const ref = refOf(manifest);
      const place = `${file}:${line}`;
      const earlier = found.get(idOf(ref));
      if (earlier) faults.push(`${place}: ${describeRef(ref)} is already declared at ${earlier.place}`);
      else found.set(idOf(ref), { manifest, place });
    }
  }
  if (faults.length > 0) throw refusal(faults);
  if (skipped > 0) tell(`Skipped ${counted(skipped, "document")} of other tools.`);
  return [...found.values()];
}
