import { hash, type X509Certificate } from "node:crypto";

/** Of the public key, so that a certificate can be renewed without new tokens. */
export function fingerprintOf({ publicKey }: X509Certificate): string {
  return hash("sha256", publicKey.export({ type: "spki", format: "der" }), "base64url");
}
