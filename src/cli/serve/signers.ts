import { readFileSync } from "node:fs";
import type { ServeOptions } from "./command.ts";

/** An armored OpenPGP block, or any other line that is no comment. */
const KEY = /-----BEGIN PGP [\s\S]*?-----END PGP [A-Z ]+-----|^[ \t]*[^#\s].*/gm;

/** The `verify` of the Source that the flags describe. */
export function verifyFromFlags({ signers, tagSigners }: ServeOptions): object | undefined {
  const file = signers ?? tagSigners;
  if (file === undefined) return undefined;
  return { keys: readFileSync(file, "utf8").trim().match(KEY) ?? [], signed: signers === undefined ? "Tag" : "Commit" };
}
