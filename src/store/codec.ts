// Rows to text and back. A row that holds anything sensitive is encrypted whole.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import type { Manifest } from "../resources/object.ts";
import type { Row } from "../resources/records.ts";
import { findKind } from "../resources/registry.ts";
import { holdsSensitiveValue } from "../resources/sensitive.ts";

export const KEY_BYTES = 32;
const SEALED = "aes-256-gcm:";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

function isSensitive(row: Row): boolean {
  // Intents and entries of the trash keep a manifest.
  const { manifest } = row as { manifest?: Manifest };
  if (manifest) return isSensitive(manifest);
  return findKind(row.kind) !== undefined && holdsSensitiveValue(row as Manifest);
}

export function encodeRow(row: Row, key: Buffer): string {
  const json = JSON.stringify(row);
  if (!isSensitive(row)) return json;
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv("aes-256-gcm", key, nonce);
  return SEALED + Buffer.concat([nonce, cipher.update(json), cipher.final(), cipher.getAuthTag()]).toString("base64");
}

export function decodeRow(body: string, key: Buffer): Row {
  if (!body.startsWith(SEALED)) return JSON.parse(body);
  const sealed = Buffer.from(body.slice(SEALED.length), "base64");
  try {
    const decipher = createDecipheriv("aes-256-gcm", key, sealed.subarray(0, NONCE_BYTES));
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    return JSON.parse(
      Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString(),
    );
  } catch (cause) {
    throw new Error("the store holds secrets that this key does not open; restore the store.key that belongs to it", {
      cause,
    });
  }
}
