// The age keys that a source's SOPS files are opened with.
import { type AgeKeys, identitiesIn, keysInFile } from "../src/manifests/sops/keys.ts";
import { specOf } from "../src/resources/kind.ts";
import { Source } from "../src/resources/registry.ts";
import type { Rows } from "../src/store/view.ts";
import { findSecret, secretKeyOf } from "./secrets.ts";
import type { SourceObject } from "./status.ts";

/** The server's own key is for trusted sources only: any other could copy in a file that was not meant for it. */
export async function keysOf(rows: Rows, source: SourceObject, serverKeyFile: string | undefined): Promise<AgeKeys> {
  const { decryption, trusted } = specOf(Source, source);
  if (!decryption) {
    if (trusted && serverKeyFile)
      return keysInFile(serverKeyFile, "add its key to the file that serve --age-key names");
    const otherWay = trusted ? ", or pass --age-key to drover serve" : "";
    return { identities: [], hint: `name a Secret with the key in the Source's spec.decryption${otherWay}` };
  }
  const key = secretKeyOf(decryption);
  const secret = findSecret(rows, decryption);
  if (!secret) return { identities: [], hint: `waiting for Secret ${key}` };
  const values = secret.names.map(secret.value);
  return { identities: identitiesIn(values.join("\n")), hint: `add its key to Secret ${key}` };
}
