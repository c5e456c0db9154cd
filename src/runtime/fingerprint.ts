import { hash, X509Certificate } from "node:crypto";

/** Of the public key, so that a certificate can be renewed without new tokens. */
export function fingerprintOf({ publicKey }: Pick<X509Certificate, "publicKey">): string {
  return hash("sha256", publicKey.export({ type: "spki", format: "der" }), "base64url");
}

/** Of a self-signed certificate. One from an authority is trusted through that, and may get a new key at any renewal. */
export function pinOf(pem: string): string | undefined {
  const certificate = new X509Certificate(pem);
  return certificate.verify(certificate.publicKey) ? fingerprintOf(certificate) : undefined;
}
