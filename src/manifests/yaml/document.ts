// One YAML document as plain values, and the way back from a value's path to its place in the text.
// The libraries' own conversions forget how a number was written.
import type { FieldProblem } from "../../resources/kind.ts";
import { isMapping, quoted } from "../../resources/manifest.ts";
import { setOwn } from "../../runtime/own.ts";
import { DEEPEST_NESTING, LARGEST_EXPANSION, LARGEST_EXPANSION_FACTOR } from "../limits.ts";
import type { AliasNode, Fault, MappingNode, Pair, ScalarNode, YamlDocument, YamlNode } from "./nodes.ts";
import { Unquoted } from "./scalars.ts";
import { TOO_DEEP } from "./syntax-errors.ts";

export type Path = FieldProblem["path"];

/** What may be a manifest, and where it stands in its document. */
export interface Found {
  document: Record<string, unknown>;
  path: Path;
  /** Gives a problem of the manifest its path in the document, and its full message. */
  locate(problem: FieldProblem): FieldProblem;
}

interface Anchored {
  node: YamlNode;
  value: unknown;
  size: number;
  height: number;
}

const PLAIN_TAG = /^(!|tag:yaml\.org,2002:(str|int|float|bool|null|map|seq))$/;
const TAGGED = "tags are not supported; quote text that starts with !";
/** YAML reads `{ cpu:64 }` as one key without a value, and `{ password: a,b }` as two keys. */
const BARE_KEY = "a key has no value; put a colon and a space after it, or quote text that holds a comma";

function isMergeKey({ text, isPlain }: ScalarNode): boolean {
  return text === "<<" && isPlain;
}

export class DocumentReader {
  readonly value: unknown;
  readonly faults: Fault[] = [];
  /** Valid YAML that other tools may use. In a manifest, passing over it would change what was meant. */
  readonly manifestFaults: Fault[] = [];
  readonly #root: YamlNode;
  #anchors: Map<string, Anchored> | undefined;
  #targets: Map<AliasNode, YamlNode> | undefined;
  /** By key, so that placing each of a mapping's many children does not search it each time. */
  #pairs: Map<MappingNode, Map<unknown, Pair>> | undefined;
  readonly #budget: number;
  /** Characters so far, with aliases written out. */
  #size = 0;
  #deepest = 0;
  #pastLimit = false;

  constructor({ root, length }: YamlDocument) {
    this.#root = root;
    this.#budget = Math.min(LARGEST_EXPANSION, (length + 1) * LARGEST_EXPANSION_FACTOR);
    this.value = this.#read(root, 0);
  }

  /** In characters, with aliases written out. */
  get size(): number {
    return this.#size;
  }

  /** Where the key or item at a path stands; if it is missing, the nearest thing that holds it. */
  offsetOf(path: Path): number {
    let node: YamlNode | null = this.#root;
    let offset = node.offset;
    for (const step of path) {
      const child = this.#child(node, step);
      if (!child) break;
      offset = child.key.offset;
      node = child.value;
    }
    return offset;
  }

  #target(node: YamlNode | null): YamlNode | null | undefined {
    return node?.type === "alias" ? this.#targets?.get(node) : node;
  }

  #child(holder: YamlNode | null, step: string | number): { key: YamlNode; value: YamlNode | null } | undefined {
    const node = this.#target(holder);
    const item = node?.type === "list" && typeof step === "number" ? node.items[step] : undefined;
    if (item) return { key: item, value: item };
    if (node?.type !== "mapping") return undefined;
    this.#pairs ??= new Map();
    if (!this.#pairs.has(node)) this.#pairs.set(node, new Map(node.pairs.map((pair) => [pair.key.text, pair])));
    const own = this.#pairs.get(node)?.get(step);
    if (own) return own;
    for (const { value } of node.pairs.filter(({ key }) => isMergeKey(key))) {
      const merged = this.#target(value);
      for (const source of merged?.type === "list" ? merged.items : [value]) {
        const inherited = this.#child(source, step);
        if (inherited) return inherited;
      }
    }
    return undefined;
  }

  #fault(node: YamlNode, cause: string): null {
    if (!this.#pastLimit) this.faults.push({ offset: node.offset, cause });
    return null;
  }

  #grow(node: YamlNode, size: number, depth: number): void {
    this.#size += size;
    this.#deepest = Math.max(this.#deepest, depth);
    if (depth <= DEEPEST_NESTING && this.#size <= this.#budget) return;
    this.#fault(node, depth > DEEPEST_NESTING ? TOO_DEEP : `aliases expand it past ${this.#budget} characters`);
    this.#pastLimit = true;
  }

  #read(node: YamlNode | null, depth: number): unknown {
    if (node === null || this.#pastLimit) return null;
    if (node.type === "alias") return this.#readAlias(node, depth);
    if (node.tag && !PLAIN_TAG.test(node.tag)) this.manifestFaults.push({ offset: node.offset, cause: TAGGED });
    if (!node.anchor) return this.#readContent(node, depth);
    const [sizeBefore, deepestBefore] = [this.#size, this.#deepest];
    this.#deepest = depth;
    // An anchor is known only once it is complete, so nothing can contain itself.
    this.#anchors ??= new Map();
    this.#anchors.delete(node.anchor);
    const value = this.#readContent(node, depth);
    this.#anchors.set(node.anchor, { node, value, size: this.#size - sizeBefore, height: this.#deepest - depth });
    this.#deepest = Math.max(this.#deepest, deepestBefore);
    return value;
  }

  #readAlias(alias: AliasNode, depth: number): unknown {
    const anchored = this.#anchors?.get(alias.name);
    if (!anchored) return this.#fault(alias, "no anchor of this name stands before it in the same document");
    this.#targets ??= new Map();
    this.#targets.set(alias, anchored.node);
    this.#grow(alias, anchored.size, depth + anchored.height);
    return anchored.value;
  }

  #readContent(node: Exclude<YamlNode, AliasNode>, depth: number): unknown {
    this.#grow(node, node.type === "scalar" ? node.text.length + 1 : 1, depth);
    if (node.type === "list") return node.items.map((item) => this.#read(item, depth + 1));
    if (node.type === "mapping") return this.#readMapping(node, depth + 1);
    const { value, text } = node;
    if (typeof value === "number" || typeof value === "boolean") return new Unquoted(value, text);
    return value === null ? null : text;
  }

  #readMapping(node: MappingNode, depth: number): unknown {
    const mapping: Record<string, unknown> = {};
    const merged: Array<Record<string, unknown>> = [];
    for (const { key, value } of node.pairs) {
      const name = key.text;
      this.#read(key, depth);
      const content = this.#read(value, depth);
      if (value === null) this.manifestFaults.push({ offset: key.offset, cause: BARE_KEY });
      if (isMergeKey(key)) {
        for (const source of [content].flat()) {
          if (!isMapping(source) || source instanceof Unquoted) this.#fault(key, "<< can only merge mappings");
          else merged.push(source);
        }
      } else if (Object.hasOwn(mapping, name)) {
        const hint = name === "apiVersion" ? "; is a --- missing between two documents?" : "";
        this.#fault(key, `duplicate key ${quoted(name)}${hint}`);
      } else setOwn(mapping, name, content);
    }
    for (const source of merged)
      for (const name in source) if (!Object.hasOwn(mapping, name)) setOwn(mapping, name, source[name]);
    return mapping;
  }
}
