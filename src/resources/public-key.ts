import { createRequire } from "node:module";
import type { Key } from "sshpk";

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
