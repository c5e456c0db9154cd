// Tells drover's documents from other tools'. Skipping one prunes its object, so doubt counts as drover's.
import { distance } from "fastest-levenshtein";
import type { FieldProblem } from "../resources/kind.ts";
import { isMapping, quoted } from "../resources/manifest.ts";
import { API_VERSION } from "../resources/object.ts";
import { KINDS } from "../resources/registry.ts";
import type { Path } from "./yaml/document.ts";

const KIND_NAMES = KINDS.map(({ kind }) => kind);
const LIST_KEYS = new Set(["apiVersion", "kind", "metadata", "items"]);
const MANIFEST_KEYS = new Set(["apiVersion", "metadata", "spec", "stringData"]);
const MENTION = /^(apiVersion\W*)?drover\/v\d+$/i;

export function resembles(written: unknown, word: string, mostEdits: number): boolean {
  if (typeof written !== "string" || written.length > word.length + mostEdits) return false;
  return distance(written.toLowerCase(), word.toLowerCase()) <= mostEdits;
}

/** The key that was probably meant as `word`. */
export function keyLike(document: Record<string, unknown>, word: string): string | undefined {
  return Object.hasOwn(document, word) ? word : Object.keys(document).find((key) => resembles(key, word, 2));
}

export function misspeltKeys(document: Record<string, unknown>): FieldProblem[] {
  return ["apiVersion", "kind"].flatMap((word) => {
    const key = keyLike(document, word) ?? word;
    return key === word ? [] : [{ path: [key], message: `unknown field ${quoted(key)}; did you mean ${word}?` }];
  });
}

function valueLike(document: Record<string, unknown>, word: string): unknown {
  const key = keyLike(document, word);
  return key === undefined ? undefined : document[key];
}

/** Whether a mapping is a manifest, or what is left of one. */
export function isMeantForDrover(document: Record<string, unknown>): boolean {
  if (document.apiVersion === API_VERSION) return true;
  const version = valueLike(document, "apiVersion");
  const kind = valueLike(document, "kind");
  const hasMetadata = isMapping(valueLike(document, "metadata"));
  const hasSpec = isMapping(valueLike(document, "spec"));
  const hasOurKind = KIND_NAMES.some((name) => resembles(kind, name, 1));
  if (typeof version !== "string" || !/^([-a-z0-9.]+\/)?v?\d[\w.]*$/.test(version)) {
    if (typeof version === "string" && /drover/i.test(version)) return true;
    const keys = Object.keys(document);
    const isFragment = keys.length > 0 && keys.every((key) => MANIFEST_KEYS.has(key));
    return isFragment || hasOurKind || (hasMetadata && (hasSpec || kind !== undefined));
  }
  const group = version.includes("/") ? (version.split("/")[0] as string) : "";
  if (group.includes("drover") || resembles(group.split(".")[0], "drover", 2)) return true;
  // Kubernetes has a Secret of its own, and its add-ons have a Machine or a Network, always in a group with a dot.
  return hasOurKind && !group.includes(".") && !(version === "v1" && kind === "Secret");
}

/** The items of a list, be it bare or as `drover get` prints it, and the path to them. */
export function listIn(document: unknown): { items: unknown[]; path: Path } | undefined {
  if (Array.isArray(document)) return { items: document, path: [] };
  if (!isMapping(document) || !Array.isArray(document.items)) return undefined;
  const kind = document.kind ?? "List";
  const isList =
    typeof kind === "string" && kind.endsWith("List") && Object.keys(document).every((key) => LIST_KEYS.has(key));
  return isList ? { items: document.items, path: ["items"] } : undefined;
}

/** Where another tool's document names drover's apiVersion: the sign of a manifest indented under something else. */
export function findMention(value: unknown): Path | undefined {
  if (typeof value === "string") return MENTION.test(value) ? [] : undefined;
  if (typeof value !== "object" || value === null) return undefined;
  for (const [key, inner] of Object.entries(value)) {
    const below = MENTION.test(key) ? [] : findMention(inner);
    if (below) return [Array.isArray(value) ? Number(key) : key, ...below];
  }
  return undefined;
}
