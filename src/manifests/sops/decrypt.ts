// Opens a SOPS file in its syntax tree, so that every value keeps the place where its ciphertext stands.
import { createDecipheriv, createHash } from "node:crypto";
import { armor, Decrypter } from "age-encryption";
import * as z from "zod";
import { DocumentReader } from "../yaml/document.ts";
import type { ScalarNode, YamlDocument, YamlNode } from "../yaml/nodes.ts";
import { Unquoted } from "../yaml/scalars.ts";
import type { AgeKeys } from "./keys.ts";

const METADATA_KEY = "sops";
const CIPHERTEXT = /^ENC\[AES256_GCM,data:([^,]+),iv:([^,]+),tag:([^,]+),type:(\w+)\]$/;
/** With mac_only_encrypted, sops starts the hash with these bytes. */
const PARTIAL_MAC_SEED = createHash("sha256").update("sops").digest();
/** Each costs a key exchange for every identity. */
const MOST_RECIPIENTS = 256;
const ALTERED = "has been changed since sops wrote it, or is damaged; edit it only with sops";

const metadataSchema = z.object({
  age: z
    .array(z.object({ enc: z.string() }))
    .max(MOST_RECIPIENTS)
    .nullish(),
  key_groups: z.array(z.unknown()).nullish(),
  lastmodified: z.string(),
  mac: z.string(),
  mac_only_encrypted: z.instanceof(Unquoted).optional(),
});

export class SopsFault extends Error {
  readonly offset: number;

  constructor(node: YamlNode, cause: string) {
    super(cause);
    this.offset = node.offset;
  }
}

/** The file may be sound, and meant for another reader. */
export class KeyFault extends SopsFault {}

interface Leaf {
  node: ScalarNode;
  /** The keys above it, each with a colon. sops binds a ciphertext to them. */
  context: string;
}

function* leavesOf(node: YamlNode | null, context: string = ""): Generator<Leaf> {
  if (node?.type === "scalar") yield { node, context };
  else if (node?.type === "list") for (const item of node.items) yield* leavesOf(item, context);
  else if (node?.type === "mapping") {
    for (const { key, value } of node.pairs)
      if (context !== "" || key.text !== METADATA_KEY) yield* leavesOf(value, `${context}${key.text}:`);
  }
}

function isEncrypted({ value }: ScalarNode): boolean {
  return typeof value === "string" && CIPHERTEXT.test(value);
}

/** A file that only quotes a SOPS file, as user data may, has none. */
export function firstCiphertext(documents: YamlDocument[]): YamlNode | undefined {
  for (const { root } of documents) for (const { node } of leavesOf(root)) if (isEncrypted(node)) return node;
}

function open(node: YamlNode, ciphertext: string, key: Uint8Array, context: string): { text: string; type: string } {
  const [, data = "", iv = "", tag = "", type = ""] = CIPHERTEXT.exec(ciphertext) ?? [];
  try {
    const decipher = createDecipheriv("aes-256-gcm", key, Buffer.from(iv, "base64"), { authTagLength: 16 });
    decipher.setAAD(Buffer.from(context)).setAuthTag(Buffer.from(tag, "base64"));
    return { text: Buffer.concat([decipher.update(data, "base64"), decipher.final()]).toString(), type };
  } catch {
    throw new SopsFault(node, `this value ${ALTERED}`);
  }
}

/** A value in clear, as sops spells it for the MAC. */
function macText({ value, text }: ScalarNode): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "number" || /^-?\d+$/.test(text)) return value === null ? "" : text;
  return value.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 21 });
}

async function dataKey(
  at: YamlNode,
  { age, key_groups }: z.output<typeof metadataSchema>,
  keys: AgeKeys,
): Promise<Uint8Array> {
  if (key_groups?.length) throw new KeyFault(at, "its key is split among key groups; encrypt it with one group");
  if (!age?.length) throw new KeyFault(at, "is encrypted with SOPS, but not with age; add an age recipient");
  const decrypter = new Decrypter();
  let usable = 0;
  for (const identity of keys.identities) {
    try {
      decrypter.addIdentity(identity);
      usable++;
    } catch {
      // The library's message may repeat the key. One that is damaged counts as none.
    }
  }
  for (const { enc } of usable > 0 ? age : []) {
    const key = await (async () => decrypter.decrypt(armor.decode(enc)))().catch(() => undefined);
    if (key) return key;
  }
  const lack = usable > 0 ? "none of the age keys opens it" : "there is no valid age key";
  throw new KeyFault(at, `is encrypted with SOPS, and ${lack}; ${keys.hint}`);
}

function withoutItems(node: YamlNode | null, unwanted: Set<unknown>): void {
  if (node?.type === "list") node.items = node.items.filter((item) => !unwanted.has(item));
  if (node?.type === "list") for (const item of node.items) withoutItems(item, unwanted);
  else if (node?.type === "mapping") for (const { value } of node.pairs) withoutItems(value, unwanted);
}

/** Decrypts all the documents of one file in place, and checks the MAC over them. Throws SopsFault. */
export async function decrypt(documents: YamlDocument[], at: YamlNode, keys: AgeKeys): Promise<void> {
  const roots = documents.map(({ root }) => root);
  const written = roots
    .flatMap((root) => (root.type === "mapping" ? root.pairs : []))
    .find(({ key }) => key.text === METADATA_KEY)?.value;
  const length = documents.reduce((sum, document) => sum + document.length, 0);
  const { data: metadata } = metadataSchema.safeParse(written && new DocumentReader({ root: written, length }).value);
  if (!metadata) throw new SopsFault(at, "is encrypted, but the file's sops section is missing or damaged");
  const key = await dataKey(at, metadata, keys);
  const coversAll = metadata.mac_only_encrypted?.value !== true;
  const mac = createHash("sha512").update(coversAll ? "" : PARTIAL_MAC_SEED);
  // A comment within a list is stored as one of its items.
  const comments = new Set<unknown>();
  for (const { node, context } of roots.flatMap((root) => [...leavesOf(root)])) {
    if (!isEncrypted(node)) {
      if (coversAll) mac.update(macText(node));
      continue;
    }
    const { text, type } = open(node, node.value as string, key, context);
    if (type === "comment") comments.add(node);
    else mac.update(text);
    node.text = text;
    node.value = type === "bool" ? text === "True" : type === "int" || type === "float" ? Number(text) : text;
  }
  if (open(written as YamlNode, metadata.mac, key, metadata.lastmodified).text !== mac.digest("hex").toUpperCase())
    throw new SopsFault(written as YamlNode, `the MAC does not match: the file ${ALTERED}`);
  for (const root of roots) {
    withoutItems(root, comments);
    if (root.type === "mapping") root.pairs = root.pairs.filter(({ key }) => key.text !== METADATA_KEY);
  }
}
