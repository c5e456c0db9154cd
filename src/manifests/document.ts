// One YAML document as plain values, and the way back from a value's path to its place in the text.
// The library's own conversion forgets how a number was written, and is quadratic in keys and in aliases.
import { type Alias, isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap } from "yaml";
import type { FieldProblem } from "../resources/kind.ts";
import { isMapping, quoted } from "../resources/manifest.ts";
import { DEEPEST_NESTING, LARGEST_EXPANSION, LARGEST_EXPANSION_FACTOR } from "./limits.ts";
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

export interface Fault {
  offset: number;
  cause: string;
}

interface Anchored {
  node: ParsedNode;
  value: unknown;
  size: number;
  height: number;
}

const PLAIN_TAG = /^(!|tag:yaml\.org,2002:(str|int|float|bool|null|map|seq))$/;
const TAGGED = "tags are not supported; quote text that starts with !";
/** YAML reads `{ cpu:64 }` as one key without a value, and `{ password: a,b }` as two keys. */
const BARE_KEY = "a key has no value; put a colon and a space after it, or quote text that holds a comma";

function isMergeKey(key: Scalar): boolean {
  return key.value === "<<" && key.type === "PLAIN";
}

export class DocumentReader {
  readonly value: unknown;
  readonly faults: Fault[] = [];
  /** Valid YAML that other tools may use. In a manifest, passing over it would change what was meant. */
  readonly manifestFaults: Fault[] = [];
  readonly #root: ParsedNode;
  readonly #anchors = new Map<string, Anchored>();
  readonly #targets = new Map<Alias, ParsedNode>();
  /** By key, so that placing each of a mapping's many children does not search it each time. */
  readonly #pairs = new Map<YAMLMap, Map<unknown, YAMLMap.Parsed["items"][number]>>();
  readonly #budget: number;
  /** Characters so far, with aliases written out. */
  #size = 0;
  #deepest = 0;
  #pastLimit = false;

  constructor(root: ParsedNode) {
    this.#root = root;
    const length = root.range[2] - root.range[0];
    this.#budget = Math.min(LARGEST_EXPANSION, (length + 1) * LARGEST_EXPANSION_FACTOR);
    this.value = this.#read(root, 0);
  }

  /** Where the key or item at a path stands; if it is missing, the nearest thing that holds it. */
  offsetOf(path: Path): number {
    let node: ParsedNode | null | undefined = this.#root;
    let offset = node.range[0];
    for (const step of path) {
      const child = this.#child(node, step);
      if (!child) break;
      offset = child.key.range[0];
      node = child.value;
    }
    return offset;
  }

  #target(node: ParsedNode | null | undefined): ParsedNode | null | undefined {
    return isAlias(node) ? this.#targets.get(node) : node;
  }

  #child(holder: ParsedNode | null, step: string | number): { key: ParsedNode; value: ParsedNode | null } | undefined {
    const node = this.#target(holder);
    const item = isSeq(node) ? node.items[step as number] : undefined;
    if (item) return { key: item, value: item };
    if (!isMap(node)) return undefined;
    if (!this.#pairs.has(node))
      this.#pairs.set(node, new Map(node.items.map((pair) => [(pair.key as Scalar).value, pair])));
    const own = this.#pairs.get(node)?.get(step);
    if (own) return own;
    for (const { value } of node.items.filter(({ key }) => isMergeKey(key as Scalar))) {
      const merged = this.#target(value);
      for (const source of isSeq(merged) ? merged.items : [value]) {
        const inherited = this.#child(source, step);
        if (inherited) return inherited;
      }
    }
    return undefined;
  }

  #fault(node: ParsedNode, cause: string): null {
    if (!this.#pastLimit) this.faults.push({ offset: node.range[0], cause });
    return null;
  }

  #grow(node: ParsedNode, size: number, depth: number): void {
    this.#size += size;
    this.#deepest = Math.max(this.#deepest, depth);
    if (depth <= DEEPEST_NESTING && this.#size <= this.#budget) return;
    this.#fault(node, depth > DEEPEST_NESTING ? TOO_DEEP : `aliases expand it past ${this.#budget} characters`);
    this.#pastLimit = true;
  }

  #read(node: ParsedNode | null, depth: number): unknown {
    if (node === null || this.#pastLimit) return null;
    if (isAlias(node)) return this.#readAlias(node, depth);
    if (node.tag && !PLAIN_TAG.test(node.tag)) this.manifestFaults.push({ offset: node.range[0], cause: TAGGED });
    if (!node.anchor) return this.#readContent(node, depth);
    const [sizeBefore, deepestBefore] = [this.#size, this.#deepest];
    this.#deepest = depth;
    // An anchor is known only once it is complete, so nothing can contain itself.
    this.#anchors.delete(node.anchor);
    const value = this.#readContent(node, depth);
    this.#anchors.set(node.anchor, { node, value, size: this.#size - sizeBefore, height: this.#deepest - depth });
    this.#deepest = Math.max(this.#deepest, deepestBefore);
    return value;
  }

  #readAlias(alias: Alias.Parsed, depth: number): unknown {
    const anchored = this.#anchors.get(alias.source);
    if (!anchored) return this.#fault(alias, "no anchor of this name stands before it in the same document");
    this.#targets.set(alias, anchored.node);
    this.#grow(alias, anchored.size, depth + anchored.height);
    return anchored.value;
  }

  #readContent(node: Exclude<ParsedNode, Alias.Parsed>, depth: number): unknown {
    this.#grow(node, isScalar(node) ? node.source.length + 1 : 1, depth);
    if (isSeq(node)) return node.items.map((item) => this.#read(item, depth + 1));
    if (isMap(node)) return this.#readMapping(node, depth + 1);
    const { value, source } = node;
    if (typeof value === "number" || typeof value === "boolean") return new Unquoted(value, source);
    return value === null ? null : source;
  }

  #readMapping(node: YAMLMap.Parsed, depth: number): unknown {
    const entries = new Map<string, unknown>();
    const inherited: Array<[string, unknown]> = [];
    for (const { key, value } of node.items) {
      const name = String(this.#read(key, depth) ?? "");
      const content = this.#read(value, depth);
      if (value === null) this.manifestFaults.push({ offset: key.range[0], cause: BARE_KEY });
      if (isMergeKey(key as Scalar)) {
        for (const source of [content].flat()) {
          if (!isMapping(source) || source instanceof Unquoted) this.#fault(key, "<< can only merge mappings");
          else for (const entry of Object.entries(source)) inherited.push(entry);
        }
      } else if (entries.has(name)) {
        const hint = name === "apiVersion" ? "; is a --- missing between two documents?" : "";
        this.#fault(key, `duplicate key ${quoted(name)}${hint}`);
      } else entries.set(name, content);
    }
    for (const [name, content] of inherited) if (!entries.has(name)) entries.set(name, content);
    return Object.fromEntries(entries);
  }
}
