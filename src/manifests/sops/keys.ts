// Where the age identities that open SOPS files come from.
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";

export interface AgeKeys {
  identities: string[];
  /** How to supply one, for the message about a file that none of them opens. */
  hint: string;
}

/** The identities in what `age-keygen` writes, which has comments too. */
export function identitiesIn(text: string): string[] {
  return Array.from(text.matchAll(/^\uFEFF?[ \t]*(AGE-SECRET-KEY-[-A-Z\d]+)/gm), ([, identity]) => identity as string);
}

/** A key file is needed only if there is something to decrypt, so one that cannot be read is no error yet. */
export async function keysInFile(file: string, hint: string): Promise<AgeKeys> {
  try {
    return { identities: identitiesIn(await readFile(file, "utf8")), hint };
  } catch (error) {
    return { identities: [], hint: `${hint} (${file} cannot be read: ${(error as NodeJS.ErrnoException).code})` };
  }
}

/** Looks where sops itself does. */
export async function keysOfUser(
  { SOPS_AGE_KEY = "", SOPS_AGE_KEY_FILE, XDG_CONFIG_HOME }: NodeJS.ProcessEnv = process.env,
): Promise<AgeKeys> {
  const file = SOPS_AGE_KEY_FILE || path.join(XDG_CONFIG_HOME || path.join(homedir(), ".config"), "sops/age/keys.txt");
  const { identities, hint } = await keysInFile(file, "set SOPS_AGE_KEY or SOPS_AGE_KEY_FILE");
  return { identities: [...identitiesIn(SOPS_AGE_KEY), ...identities], hint };
}
