import type { Resource } from "../resources/object.ts";
import { Intents, type Row } from "../resources/records.ts";
import { KINDS } from "../resources/registry.ts";
import { claimsOfSource, commitsOfSource, filesOfSource } from "../store/source-records.ts";
import { type Draft, defineIndex, type Index } from "../store/view.ts";
import { BATCH_SIZE } from "./controller.ts";
import { ownedIn, ownerTerm } from "./indexes.ts";

export const intentsByOwner = defineIndex(Intents, ({ owner }) => [ownerTerm(owner)]);
const BY_SOURCE_NAME: Index[] = [filesOfSource, commitsOfSource, claimsOfSource];

export function released<T extends Resource>(object: T): T {
  return { ...object, metadata: { ...object.metadata, owner: undefined } };
}

export function releaseSource(draft: Draft, name: string): "again" | undefined {
  const records: Index[] = [intentsByOwner, ...BY_SOURCE_NAME];
  let written = 0;
  for (const index of [...records, ...KINDS.map(ownedIn)]) {
    const term = BY_SOURCE_NAME.includes(index) ? name : ownerTerm({ type: "source", name });
    for (const key of draft.keys(index, term)) {
      if (written++ === BATCH_SIZE) return "again";
      const row = draft.get(index, key) as Row;
      if (records.includes(index)) draft.delete(row);
      else draft.put(released(row as Resource));
    }
  }
}
