// A file of core Secrets that no key opens may be Kubernetes's alone, so it is skipped. It must not cost a Secret.
import { fileError } from "../src/manifests/place.ts";
import { describeRef, parseId } from "../src/resources/object.ts";
import type { SourceFile } from "../src/resources/records.ts";
import { Secret } from "../src/resources/registry.ts";

/** An error for each Secret to be pruned that a locked file of `after` has had before, or may have now. */
export function lockedLosses(outdated: SourceFile[], after: SourceFile[], prune: string[], hint: string): string[] {
  const locked = new Map(after.flatMap(({ metadata, locked }) => (locked ? [[metadata.name, locked.names]] : [])));
  if (locked.size === 0) return [];
  const fileOfName = new Map([...locked].flatMap(([file, names]) => names.map((name) => [name, file])));
  const pruned = new Set(prune);
  return outdated.flatMap(({ metadata, objects }) =>
    objects.flatMap((id) => {
      const ref = parseId(id);
      const file = locked.has(metadata.name) ? metadata.name : fileOfName.get(ref.name);
      if (file === undefined || ref.kind !== Secret.kind || !pruned.has(id)) return [];
      return fileError(
        file,
        `is encrypted with SOPS and no key opens it, which would remove ${describeRef(ref)}; ${hint}`,
      );
    }),
  );
}
