// The inventory keeps no lines, so an object's is found by reading its file again when somebody asks.
import { cutFiles } from "../src/manifests/cut-files.ts";
import { readSections } from "../src/manifests/parse.ts";
import type { AgeKeys } from "../src/manifests/sops/keys.ts";
import { idOf, type ObjectRef, refOf } from "../src/resources/object.ts";
import type { Clock } from "../src/runtime/clock.ts";
import type { Snapshot } from "./origin.ts";

export async function lineIn(
  clock: Clock,
  snapshot: Snapshot,
  { file, ref, keys }: { file: string; ref: ObjectRef; keys: AgeKeys },
): Promise<number | undefined> {
  const [{ recipes }, contents] = await Promise.all([snapshot.list(), snapshot.read([file])]);
  const sections = await cutFiles(clock, { files: [file], contents, errors: [], recipes });
  // Nearly always the name is spelt out, and then most of the file need not be parsed.
  for (const candidates of [sections.filter(({ text }) => text.includes(ref.name)), sections]) {
    const declarations = (await readSections(clock, candidates, keys)).flatMap((reading) => reading.declarations);
    const found = declarations.find(({ manifest }) => idOf(refOf(manifest)) === idOf(ref));
    if (found) return found.line;
  }
  return undefined;
}
