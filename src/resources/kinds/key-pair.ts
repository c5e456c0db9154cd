import * as z from "zod";
import { field } from "../field.ts";
import { defineKind } from "../kind.ts";
import { readPublicKey } from "../public-key.ts";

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
