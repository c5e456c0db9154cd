import { type ParsedSection, type ParseJob, parseSection, SectionParser } from "../parse-section.ts";
import { decrypt, firstCiphertext, SopsFault } from "./decrypt.ts";
import type { AgeKeys } from "./keys.ts";

/** Parses a whole file that may be encrypted. */
export async function parseEncrypted(job: ParseJob, keys: AgeKeys): Promise<ParsedSection> {
  const asItStands = parseSection(job);
  // What is plainly another tool's needs no key.
  if (asItStands.manifests.length === 0 && asItStands.errors.length === 0) return asItStands;
  const parser = new SectionParser(job);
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
