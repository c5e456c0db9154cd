// The library's parser, fed one token at a time so that it can be stopped before a flood of them fills memory.
import { Composer, type CST, type Document, Lexer, type LineCounter, Parser } from "yaml";
import { DEEPEST_NESTING, MOST_TOKENS } from "./limits.ts";
import { TOO_DEEP } from "./syntax-errors.ts";

const OPTIONS = { schema: "core", stringKeys: true, uniqueKeys: false } as const;
/** Besides the collections, the parser's stack holds the document and the value being read. */
const DEEPEST_STACK = DEEPEST_NESTING + 2;

export class PastLimit extends Error {
  readonly offset: number;

  constructor(offset: number, cause: string) {
    super(cause);
    this.offset = offset;
  }
}

function* parse(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  let count = 0;
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === "error") return;
      count = 0;
    }
    if (parser.stack.length > DEEPEST_STACK) throw new PastLimit(parser.offset, TOO_DEEP);
    if (++count > MOST_TOKENS) throw new PastLimit(parser.offset, `the document has over ${MOST_TOKENS} tokens`);
  }
  yield* parser.end();
}

/** Throws PastLimit. */
export function composeDocuments(text: string, lines: LineCounter): Iterable<Document.Parsed> {
  return new Composer(OPTIONS).compose(parse(text, lines), true, text.length);
}
