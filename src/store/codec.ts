// Rows to text and back. A row that holds anything sensitive is encrypted whole.
import type { Manifest } from "../resources/object.ts";
import type { Row } from "../resources/records.ts";
import { findKind } from "../resources/registry.ts";
import { holdsSensitiveValue } from "../resources/sensitive.ts";
import { sharedLabels, sharedSpec } from "../resources/shared-parts.ts";
import { type Keyring, SEALED } from "./keyring.ts";

export function isSensitive(row: Row): boolean {
  // Intents and entries of the trash keep a manifest.
  const { manifest } = row as { manifest?: Manifest };
  if (manifest) return isSensitive(manifest);
  return findKind(row.kind) !== undefined && holdsSensitiveValue(row as Manifest);
}

export function encodeRow(row: Row, keyring: Keyring): string {
  // It comes as a rope of pieces. Trimming joins them now, a row at a time, and not all at once on the way to the database.
  const json = JSON.stringify(row).trimEnd();
  return isSensitive(row) ? keyring.seal(json) : json;
}

export function decodeRow(body: string, keyring: Keyring): Row {
  const row = JSON.parse(body.startsWith(SEALED) ? keyring.open(body) : body);
  const kind = findKind(row.kind);
  if (kind) row.spec = sharedSpec(kind, row.spec);
  row.metadata.labels &&= sharedLabels(row.metadata.labels);
  return row;
}
