import { IGNORE_HINT } from "../limits.ts";
import { type ParsedSection, type ParseJob, parseSection, SectionParser } from "../parse-section.ts";
import { decrypt, firstCiphertext, SopsFault } from "./decrypt.ts";
import type { AgeKeys } from "./keys.ts";

/** What sops makes of a file whose type it was not told, as on standard input. */
const OPAQUE = /^\{\s*"data": "ENC\[/;
const HIDDEN_VERSION = /apiVersion"?: "?ENC\[/i;

/** Parses a whole file that may be encrypted. What is plainly another tool's needs no key. */
export async function parseEncrypted(job: ParseJob, keys: AgeKeys): Promise<ParsedSection> {
  const asItStands = parseSection(job);
  const isSkipped = asItStands.declarations.length === 0 && asItStands.errors.length === 0;
  const parser = new SectionParser(job);
  if (isSkipped && OPAQUE.test(job.text)) {
    parser.error(0, `SOPS has encrypted it as binary data; encrypt it with --input-type yaml, or ${IGNORE_HINT}`);
    return parser.result;
  }
  if (isSkipped && !HIDDEN_VERSION.test(job.text)) return asItStands;
  const documents = [...parser.documents()];
  if (parser.result.errors.length > 0) return parser.result;
  const ciphertext = firstCiphertext(documents);
  if (!ciphertext) return asItStands;
  try {
    await decrypt(documents, ciphertext, keys);
    for (const document of documents) parser.read(document, { rewritten: true });
  } catch (error) {
    if (!(error instanceof SopsFault)) throw error;
    parser.error(error.offset, error.message);
  }
  return parser.result;
}
