// Writes a source's inventory, and what other sources need to know to hand objects over.
import { othersDeclaring } from "../src/apply/handover.ts";
import { type SourceClaim, SourceClaims, type SourceFile } from "../src/resources/records.ts";
import type { Draft } from "../src/store/view.ts";
import type { Change } from "./change.ts";

/** Whether the file's source has to read it again, although it has not changed. */
export function isStale({ digest }: SourceFile): boolean {
  return digest === "";
}

export function recordInventory(draft: Draft, source: string, { removed, written, prune }: Change): void {
  for (const file of removed) draft.delete(file);
  for (const file of written) draft.put(file);
  // A source that lost an object to this one, and still declares it, now takes it back.
  for (const id of prune) {
    for (const file of othersDeclaring(draft, source, id))
      if (!isStale(file)) draft.put({ ...file, digest: "", fingerprints: file.fingerprints.map(() => "") });
  }
}

/** `objects` are those that the source's newest commit is refused for, because they have another owner. */
export function recordClaims(draft: Draft, source: string, objects: string[]): void {
  const old = draft.get(SourceClaims, source);
  if (objects.length > 0) draft.put<SourceClaim>({ kind: "SourceClaim", metadata: { name: source }, objects });
  else if (old) draft.delete(old);
}
