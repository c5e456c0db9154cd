// The `yaml` parser, fed one token at a time so that it can be stopped before it nests too deep.
import { createRequire } from "node:module";
import type { CST, ParsedNode } from "yaml";
import { DEEPEST_NESTING, MOST_TOKENS } from "../limits.ts";
import type { Composed, Fault, Pair, ScalarNode, YamlNode } from "./nodes.ts";
import { describeSyntaxError, TOO_DEEP } from "./syntax-errors.ts";

type Library = typeof import("yaml");

const OPTIONS = { schema: "core", stringKeys: true, uniqueKeys: false } as const;
/** Besides the collections, the parser's stack holds the document and the value being read. */
const DEEPEST_STACK = DEEPEST_NESTING + 2;
const MOST_TOKENS_PER_CHARACTER = 3;
/** Most runs never need the library, and do not pay for loading it. */
const load = createRequire(import.meta.url);

/** Counting takes no memory, and a small part of the time that parsing does. */
function hasTooManyTokens({ Lexer }: Library, text: string): boolean {
  if (text.length * MOST_TOKENS_PER_CHARACTER <= MOST_TOKENS) return false;
  let count = 0;
  for (const _ of new Lexer().lex(text)) if (++count > MOST_TOKENS) return true;
  return false;
}

function* parse({ Parser, Lexer }: Library, text: string, stop: (fault: Fault) => void): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === "error") return;
    }
    const { offset, stack } = parser;
    if (stack.length > DEEPEST_STACK) return stop({ offset, cause: TOO_DEEP });
  }
  yield* parser.end();
}

function treeOf(yaml: Library, node: ParsedNode): YamlNode {
  const [offset] = node.range;
  if (yaml.isAlias(node)) return { type: "alias", offset, name: node.source };
  const { anchor, tag } = node;
  if (yaml.isScalar(node))
    return {
      type: "scalar",
      offset,
      anchor,
      tag,
      text: node.source,
      value: node.value,
      isPlain: node.type === "PLAIN",
    };
  const pairOf = ({ key, value }: { key: ParsedNode; value: ParsedNode | null }): Pair => ({
    key: treeOf(yaml, key) as ScalarNode,
    value: value && treeOf(yaml, value),
  });
  if (yaml.isMap(node)) return { type: "mapping", offset, anchor, tag, pairs: node.items.map(pairOf) };
  // The items of !!omap and !!pairs are bare pairs.
  const items = node.items.map((item): YamlNode => {
    if (!yaml.isPair<ParsedNode, ParsedNode | null>(item)) return treeOf(yaml, item);
    return { type: "mapping", offset, anchor: undefined, pairs: item.key?.range ? [pairOf(item)] : [] };
  });
  return { type: "list", offset, anchor, tag, items };
}

export function* composeThoroughly(text: string): Generator<Composed> {
  const yaml: Library = load("yaml");
  if (hasTooManyTokens(yaml, text)) return yield { offset: 0, cause: `the document has over ${MOST_TOKENS} tokens` };
  const pastLimit: Fault[] = [];
  const tokens = parse(yaml, text, (fault) => pastLimit.push(fault));
  for (const { contents, errors } of new yaml.Composer(OPTIONS).compose(tokens, true, text.length)) {
    if (errors[0]) yield { offset: errors[0].pos[0], cause: describeSyntaxError(errors[0]) };
    else if (contents) yield { root: treeOf(yaml, contents), length: contents.range[2] - contents.range[0] };
  }
  yield* pastLimit;
}
