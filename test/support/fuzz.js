// Seeded fuzzing. DROVER_FUZZ=100 runs a hundred times as many cases, and DROVER_FUZZ_SEED picks other ones.
import fc from "fast-check";
import { test } from "vitest";

const FACTOR = Number(process.env.DROVER_FUZZ ?? 1);
const SEED = Number(process.env.DROVER_FUZZ_SEED ?? 1);

/** A test that `check` holds for `runs` cases drawn from the arbitraries. */
export function fuzz(name, runs, arbitraries, check) {
  const property = fc.asyncProperty(...arbitraries, async (...values) => void (await check(...values)));
  const options = { seed: SEED, numRuns: runs * FACTOR, timeout: 10_000, includeErrorInReport: true };
  test(name, () => fc.assert(property, options), 30_000 * FACTOR);
}

/** A valid text or buffer after a few edits: `pieces` are put in, and stretches are taken out. */
export function damaged(valid, pieces, mostEdits = 4) {
  const edit = fc.tuple(fc.noBias(fc.nat(2 ** 20)), fc.constantFrom(0, 0, 1, 1, 2, 4, 30, 2 ** 20), pieces);
  const splice = (whole, [place, removed, piece]) => {
    const at = place % (whole.length + 1);
    const parts = [whole.slice(0, at), piece, whole.slice(at + removed)];
    return Buffer.isBuffer(whole) ? Buffer.concat(parts) : parts.join("");
  };
  return fc.tuple(valid, fc.array(edit, { maxLength: mostEdits })).map(([whole, edits]) => edits.reduce(splice, whole));
}

export const bytes = (maxLength = 8) => fc.uint8Array({ maxLength, size: "max" }).map((array) => Buffer.from(array));

/** A buffer as a stream might deliver it. */
export function inChunks(buffer, sizes) {
  const chunks = [];
  for (let at = 0; at < buffer.length; at += chunks.at(-1).length)
    chunks.push(buffer.subarray(at, at + sizes[chunks.length % sizes.length]));
  return chunks;
}

export const chunkSizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 });

const PIECES = [
  ...`-?:,[]{}#&*!|>'"%\t\n `,
  ...["\n---\n", "\n...\n", "*m", "*z", "<<: ", "!!set ", "!!omap ", "!!pairs ", "!!binary ", "!!int ", "- ", "? "],
  ...["__proto__", "constructor", "toString: 1\n", "\nitems: []\n", "\nkind: { toString: 1 }\n", "null", "1e999", "[]"],
];
export const yamlPiece = fc.constantFrom(...PIECES);

export const junk = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(
    { toString: 1 },
    [{ toString: 1 }],
    JSON.parse('{"__proto__":{"a":1}}'),
    "constructor",
    "",
    -1,
    1e30,
    "0/0",
  ),
);

/** Every place in a value where another could stand. */
export function slotsIn(holder) {
  if (typeof holder !== "object" || holder === null) return [];
  return Object.keys(holder).flatMap((name) => [{ holder, name }, ...slotsIn(holder[name])]);
}

export const spot = fc.noBias(fc.nat());
