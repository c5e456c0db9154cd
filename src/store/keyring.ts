// The keys of rows with sensitive values. All such rows of a store are sealed with one key: the key in force.
import { createCipheriv, createDecipheriv, hash, randomBytes } from "node:crypto";

export const KEY_BYTES = 32;
export const SEALED = "aes-256-gcm:";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Names a key without giving it away. */
export function idOfKey(key: Buffer): string {
  return hash("sha256", key).slice(0, 12);
}

/** One key in base64, or several with commas or line ends between them. */
export function parseKeys(text: string, origin: string): Buffer[] {
  const words = text.split(/[\s,]+/).filter(Boolean);
  if (words.length === 0 || !words.every((word) => /^[\w+/-]{43}=?$/.test(word)))
    throw new Error(`${origin} must hold ${KEY_BYTES} bytes in base64, as from openssl rand -base64 ${KEY_BYTES}`);
  return words.map((word) => Buffer.from(word, "base64"));
}

function openWith(key: Buffer, sealed: Buffer): string | undefined {
  try {
    const decipher = createDecipheriv("aes-256-gcm", key, sealed.subarray(0, NONCE_BYTES));
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

export class Keyring {
  /** The first is the newest. */
  keys: Buffer[];
  inForce: Buffer;
  /** Stores the keys durably. Absent if they are not the server's to change. */
  save?: (keys: Buffer[]) => Promise<void>;
  readonly #origin: string;

  /** `origin` is where the keys came from, for messages. */
  constructor(keys: Buffer[], origin: string = "store.key") {
    this.keys = keys;
    this.inForce = keys[0] as Buffer;
    this.#origin = origin;
  }

  seal(text: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.inForce, nonce);
    return SEALED + Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString("base64");
  }

  /** The key that opens a stored row is in force, so no server seals with a key that the others may not have yet. */
  open(body: string): string {
    const sealed = Buffer.from(body.slice(SEALED.length), "base64");
    for (const key of [this.inForce, ...this.keys]) {
      const text = openWith(key, sealed);
      if (text === undefined) continue;
      this.inForce = key;
      return text;
    }
    throw new Error(
      `the store holds secrets that this key does not open; put the key that belongs to it in ${this.#origin}`,
    );
  }
}
