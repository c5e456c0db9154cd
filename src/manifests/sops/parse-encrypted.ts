import { isInDialect } from "../ironcore/dialect.ts";
import { IGNORE_HINT } from "../limits.ts";
import { type ParsedSection, type ParseJob, parseSection, SectionParser } from "../parse-section.ts";
import { isMeantForDrover, listIn } from "../recognize.ts";
import { DocumentReader } from "../yaml/document.ts";
import type { YamlDocument } from "../yaml/nodes.ts";
import { isFields, textOf } from "../yaml/scalars.ts";
import { decrypt, firstCiphertext, KeyFault, SopsFault } from "./decrypt.ts";
import type { AgeKeys } from "./keys.ts";

/** What sops makes of a file whose type it was not told, as on standard input. */
const OPAQUE = /^\{\s*"data": "ENC\[/;
const HIDDEN_VERSION = /apiVersion"?: "?ENC\[/i;

/** Empty if the documents may hold anything else for drover, or a name is encrypted. */
function coreSecretsIn(documents: YamlDocument[]): string[] {
  const names: string[] = [];
  for (const document of documents) {
    const { value } = new DocumentReader(document);
    if (!isFields(value) || listIn(value) || isMeantForDrover(value)) return [];
    if (!isInDialect(value)) continue;
    const name = isFields(value.metadata) ? textOf(value.metadata.name) : undefined;
    if (value.apiVersion !== "v1" || !name || name.startsWith("ENC[")) return [];
    names.push(name);
  }
  return names;
}

/** Parses a whole file that may be encrypted. What is another tool's, or may be Kubernetes's, needs no key. */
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
    const names = error instanceof KeyFault && !HIDDEN_VERSION.test(job.text) ? coreSecretsIn(documents) : [];
    const locked = { names, why: parser.result.errors.join() };
    if (names.length > 0) return { ...parser.result, errors: [], skipped: documents.length, locked };
  }
  return parser.result;
}
