// Rows to text and back. A row that holds anything sensitive is encrypted whole.
import type { Manifest } from "../resources/object.ts";
import type { Row } from "../resources/records.ts";
import { findKind } from "../resources/registry.ts";
import { holdsSensitiveValue } from "../resources/sensitive.ts";
import { sharedLabels, sharedSpec } from "../resources/shared-parts.ts";
import { Keyring, SEALED } from "./keyring.ts";

export { KEY_BYTES } from "./keyring.ts";

export type Keys = Keyring | Buffer;

export function ringOf(keys: Keys): Keyring {
  return keys instanceof Keyring ? keys : new Keyring([keys]);
}

export function isSensitive(row: Row): boolean {
  // Intents and entries of the trash keep a manifest.
  const { manifest } = row as { manifest?: Manifest };
  if (manifest) return isSensitive(manifest);
  return findKind(row.kind) !== undefined && holdsSensitiveValue(row as Manifest);
}

export function encodeRow(row: Row, keys: Keys): string {
  const json = JSON.stringify(row);
  return isSensitive(row) ? ringOf(keys).seal(json) : json;
}

export function decodeRow(body: string, keys: Keys): Row {
  const row = JSON.parse(body.startsWith(SEALED) ? ringOf(keys).open(body) : body);
  const kind = findKind(row.kind);
  if (kind) row.spec = sharedSpec(kind, row.spec);
  row.metadata.labels &&= sharedLabels(row.metadata.labels);
  return row;
}
