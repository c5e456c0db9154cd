import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { composeDocuments } from "../../src/manifests/yaml/compose.ts";
import { composeOrdinary } from "../../src/manifests/yaml/compose-ordinary.ts";
import { composeThoroughly } from "../../src/manifests/yaml/compose-thoroughly.ts";
import { DocumentReader } from "../../src/manifests/yaml/document.ts";
import { Unquoted } from "../../src/manifests/yaml/scalars.ts";
import { damaged, fuzz } from "../support/fuzz.js";

const WORDS = [
  ..."a b web-1 1.10 007 0x1F 0o17 0b1 1e3 1_000 -0 +1 -0x1 .5 5. .inf -.INF .NaN 12345678901234567890".split(" "),
  ..."true True TRUE yes on null Null ~ << __proto__ 2001-01-01 1:30 a:b a#b é 😀 1e999".split(" "),
  ...["", " ", "two words", "two\nlines\n", " indented\n\n  more\n\n", "a\tb", "it's", '"', "\\", "#!/bin/sh\n"],
];
const SIGNS = [...`-?:,[]{}#&*!|>'"%@\\\t\n `, "\n  ", ": ", "- ", "? ", " #", "&x ", "*x", "<<: ", "|-\n", ">+\n"];

const word = fc.constantFrom(...WORDS);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(word, fc.string({ unit: "grapheme" }), fc.integer(), fc.boolean(), fc.constant(null)),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(word, tie("value"), { maxKeys: 4, noNullPrototype: true }),
  ),
}));
const style = fc.record({
  collectionStyle: fc.constantFrom("any", "block", "flow"),
  defaultStringType: fc.constantFrom("PLAIN", "QUOTE_DOUBLE", "QUOTE_SINGLE", "BLOCK_LITERAL", "BLOCK_FOLDED"),
  defaultKeyType: fc.constantFrom("PLAIN", "QUOTE_DOUBLE"),
  indent: fc.integer({ min: 2, max: 4 }),
  indentSeq: fc.boolean(),
  lineWidth: fc.constantFrom(0, 20, 80),
  nullStr: fc.constantFrom("null", "~"),
});
const written = fc.oneof(
  fc.tuple(value, value, style).map(([one, other, options]) => stringify({ one, other, again: one }, options)),
  fc.tuple(value, fc.constantFrom(0, 2, "\t")).map(([root, indent]) => JSON.stringify([root], null, indent)),
  fc.array(word).map((words) => words.map((each, index) => `k${index}: ${each}\n`).join("")),
);

function pathsIn(holder, path = []) {
  const isCollection = Array.isArray(holder) || (holder && Object.getPrototypeOf(holder) === Object.prototype);
  const steps = isCollection ? (Array.isArray(holder) ? [...holder.keys()] : Object.keys(holder)) : [];
  return [path, ...steps.flatMap((step) => pathsIn(holder[step], [...path, step]))];
}

/** A number too large to hold is infinite to one parser and text to the other. No field takes either for a number. */
function spelt(_, value) {
  if (!(value instanceof Unquoted)) return value;
  return Math.abs(value.value) === Infinity && /\d/.test(value.text) ? value.text : [value.text, `${value.value}`];
}

/** All that the rest of drover can learn of a text. */
function readingOf(composed) {
  return [...composed].flatMap((each) => {
    if (!each.root) return each;
    const reader = new DocumentReader(each);
    const { value, faults, manifestFaults } = reader;
    const offsets = pathsIn(value).map((path) => reader.offsetOf(path));
    return value === null && faults.length === 0
      ? []
      : { value: JSON.stringify(value, spelt), faults, manifestFaults, offsets };
  });
}

fuzz("both parsers give a document the same values, faults and places", 500, [written], (text) => {
  expect(readingOf(composeDocuments(text))).toEqual(readingOf(composeThoroughly(text)));
});

/** YAML keeps an empty line that follows an escaped line break, and `yaml` folds it into a space. */
const MISREAD = /\\\n\s*\n/;
/** js-yaml reads a tab before a document, and a comment between a key and its text. `yaml` refuses them. */
const STRICTER = /tabs cannot indent|a key runs over several lines/;

fuzz(
  "both parsers read a damaged document alike",
  1000,
  [damaged(written, fc.constantFrom(...SIGNS, ...WORDS))],
  (text) => {
    const [chosen, thorough] = [composeDocuments(text), composeThoroughly(text)].map(readingOf);
    if (!MISREAD.test(text) && !STRICTER.test(thorough[0]?.cause)) expect(chosen).toEqual(thorough);
  },
);

test("what people commonly write needs only the fast parser", () => {
  const text = "--- # web\na: &a { b: 'c', d: [1, \"e\"], f: }\ng:\n  <<: *a\n  h: |\n    text\n  i:\nj:\n- k: l\n";
  expect(readingOf(composeOrdinary(text))).toEqual(readingOf(composeThoroughly(text)));
});

test("a closing bracket need not be indented", () => {
  expect(readingOf(composeDocuments("a:\n  b: [\n    c,\n  ]\n"))[0].value).toBe('{"a":{"b":["c"]}}');
});
