// The age keys that a source's SOPS files are opened with.
import { type AgeKeys, identitiesIn, keysInFile } from "../src/manifests/sops/keys.ts";
import { specOf } from "../src/resources/kind.ts";
import { secretValue } from "../src/resources/kinds/secret.ts";
import { keyOf } from "../src/resources/object.ts";
import { Secret, Source } from "../src/resources/registry.ts";
import type { Rows } from "../src/store/view.ts";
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
  const key = keyOf({ name: decryption.secret, namespace: decryption.namespace });
  const secret = rows.get(Secret, key);
  if (!secret) return { identities: [], hint: `waiting for Secret ${key}` };
  const spec = specOf(Secret, secret);
  const values = Object.keys({ ...spec.data, ...spec.stringData }).map((name) => secretValue(spec, name));
  return { identities: identitiesIn(values.join("\n")), hint: `add its key to Secret ${key}` };
}
