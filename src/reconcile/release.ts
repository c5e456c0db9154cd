// Deleting a source destroys nothing: its objects stay, with no owner.
import { JudgedCommits } from "../resources/history.ts";
import type { Resource } from "../resources/object.ts";
import { Intents, type Row, SourceClaims, SourceFiles, type Table } from "../resources/records.ts";
import { KINDS } from "../resources/registry.ts";
import { type Draft, defineIndex, type Index } from "../store/view.ts";
import { BATCH_SIZE } from "./controller.ts";
import { ownedIn, ownerTerm } from "./indexes.ts";

export const intentsByOwner = defineIndex(Intents, ({ owner }) => [ownerTerm(owner)]);
const sourceRecords = [SourceFiles, JudgedCommits, SourceClaims].map((table: Table) =>
  defineIndex(table, ({ metadata }) => [ownerTerm({ type: "source", name: metadata.namespace ?? metadata.name })]),
);

export function released<T extends Resource>(object: T): T {
  return { ...object, metadata: { ...object.metadata, owner: undefined } };
}

export function releaseSource(draft: Draft, name: string): "again" | undefined {
  const records: Index[] = [intentsByOwner, ...sourceRecords];
  let written = 0;
  for (const index of [...records, ...KINDS.map(ownedIn)]) {
    for (const key of draft.keys(index, ownerTerm({ type: "source", name }))) {
      if (written++ === BATCH_SIZE) return "again";
      const row = draft.get(index, key) as Row;
      if (records.includes(index)) draft.delete(row);
      else draft.put(released(row as Resource));
    }
  }
}
