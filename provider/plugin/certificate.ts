import { createSelfSignedCertificate, generatePrivateKey, identityForHost } from "sshpk";

const DAY_MS = 86_400_000;

export interface Identity {
  keyPem: Buffer;
  certificatePem: Buffer;
  certificateDer: Buffer;
}

/** A key for this process alone. sshpk makes one in 5 ms, and Terraform starts a provider several times a command. */
export function newIdentity(nowMs: number): Identity {
  const key = generatePrivateKey("ecdsa", { curve: "nistp256" });
  const certificate = createSelfSignedCertificate(identityForHost("localhost"), key, {
    validFrom: new Date(nowMs - DAY_MS),
    validUntil: new Date(nowMs + 365 * DAY_MS),
  });
  return {
    keyPem: key.toBuffer("pkcs8"),
    certificatePem: certificate.toBuffer("pem"),
    certificateDer: certificate.toBuffer("x509"),
  };
}
