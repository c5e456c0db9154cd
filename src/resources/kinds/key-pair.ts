import { createRequire } from "node:module";
import type { Key } from "sshpk";
import * as z from "zod";
import { field } from "../field.ts";
import { defineKind } from "../kind.ts";

/** The key in one line of an authorized_keys file, or undefined if the text is anything else. */
export function readPublicKey(text: string): Key | undefined {
  if (/[\r\n]/.test(text)) return undefined;
  // Loaded on first use: it would add 20 ms to every command.
  const sshpk: typeof import("sshpk") = createRequire(import.meta.url)("sshpk");
  try {
    return sshpk.parseKey(text, "ssh");
  } catch {
    return undefined;
  }
}

export const KeyPair = defineKind({
  kind: "KeyPair",
  plural: "keypairs",
  shortNames: ["key", "keys"],
  namespaced: true,
  description: "An SSH public key for machines to authorize.",
  spec: z.strictObject({
    publicKey: field(
      z
        .string()
        .trim()
        .max(16_384)
        .refine(readPublicKey, "must be one OpenSSH public key (Ed25519, ECDSA or RSA), as in id_ed25519.pub"),
      "The public key, as in an authorized_keys file.",
    ),
  }),
  status: z.object({
    type: field(z.string().optional(), "Algorithm of the key."),
    fingerprint: field(z.string().optional(), "SHA256 fingerprint, as ssh-keygen -l prints it."),
  }),
  columns: ({ status }) => ({ Type: status.type, Fingerprint: status.fingerprint }),
});
