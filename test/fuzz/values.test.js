import fc from "fast-check";
import { expect, test } from "vitest";
import { filterFor } from "../../src/api/selectors.ts";
import { ApiError } from "../../src/resources/api.ts";
import { formatBytes, parseBytes, parseCores } from "../../src/resources/quantity.ts";
import { parseAddress } from "../../sync/git/address.ts";
import { damaged, fuzz } from "../support/fuzz.js";

const size = fc.oneof(
  fc.maxSafeNat(),
  fc.tuple(fc.nat(7), fc.constantFrom(1000, 1024), fc.nat(5)).map(([count, base, power]) => count * base ** power),
);
fuzz("a size survives being written and read", 1000, [size], (bytes) =>
  expect(parseBytes(formatBytes(bytes))).toBe(bytes),
);

fuzz("cores read the same in thousandths", 500, [fc.nat()], (millicores) =>
  expect([parseCores(`${millicores}m`), parseCores(millicores / 1000)]).toEqual([millicores / 1000, millicores / 1000]),
);

const quantity = fc.oneof(damaged(size.map(formatBytes), fc.constantFrom(..."019.e-+ mMiBk\n")), fc.double());
fuzz("anything is a sane quantity or none", 1000, [quantity], (written) => {
  const [bytes = 0, cores = 0] = [parseBytes(written), parseCores(written)];
  expect(Number.isSafeInteger(bytes) && bytes >= 0 && Number.isFinite(cores) && cores >= 0).toBe(true);
});

const name = fc.constantFrom("a", "in", "x.io/b", "constructor", "__proto__");
const value = fc.constantFrom("1", "notin", "a-b");
const term = fc
  .tuple(name, fc.array(value, { minLength: 1, maxLength: 3 }), fc.constantFrom("", " "))
  .chain(([key, all, gap]) =>
    fc.constantFrom(
      { key, text: `${key}${gap}=${gap}${all[0]}`, holds: (found) => found === all[0] },
      { key, text: `${key}${gap}!=${all[0]}`, holds: (found) => found !== all[0] },
      { key, text: `${key} in${gap}(${all.join(`,${gap}`)})`, holds: (found) => all.includes(found) },
      { key, text: `${key} notin (${all})${gap}`, holds: (found) => !all.includes(found) },
      { key, text: key, holds: (found) => found !== undefined },
      { key, text: `!${gap}${key}`, holds: (found) => found === undefined },
    ),
  );
const terms = fc.array(term, { maxLength: 3 });
const selectorOf = (all) => all.map(({ text }) => text).join(",");
const rowWith = (labels) => ({
  kind: "Machine",
  metadata: { name: "a", labels },
  spec: {},
  status: { conditions: [] },
});

fuzz("a selector means what its terms say", 500, [terms, fc.array(fc.tuple(name, value))], (all, labels) => {
  const matches = filterFor({ labelSelector: selectorOf(all) })(rowWith(Object.fromEntries(labels)));
  expect(matches).toBe(all.every(({ key, holds }) => holds(new Map(labels).get(key))));
});

const broken = damaged(terms.map(selectorOf), fc.constantFrom(..."(),=! .é\n", "metadata.", "metadata.labels"));
fuzz(
  "a damaged selector works or is a bad request",
  1000,
  [broken, fc.constantFrom("labelSelector", "fieldSelector")],
  (text, parameter) => {
    try {
      expect(filterFor({ [parameter]: text })(rowWith({ toString: "1", valueOf: "1" }))).toBeTypeOf("boolean");
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  },
);

test("a field that is a mapping matches no value, whatever its keys", () => {
  expect(filterFor({ fieldSelector: "metadata.labels=a" })(rowWith({ toString: "1" }))).toBe(false);
});

test.each([",", "a,", "(", " "])("a selector with a long run of %j is refused at once", (run) => {
  expect(() => filterFor({ labelSelector: `a${run.repeat(200_000)}?` })).toThrow(ApiError);
});

const url = fc.constantFrom(
  "https://git.example/a.git",
  "ssh://git@git.example:22/a",
  "git@git.example:a",
  "file:///a",
);
fuzz(
  "no address passes for an option or another transport",
  1000,
  [damaged(url, fc.constantFrom(..."-:/@[]% \n", "ext::"))],
  (text) => {
    let address;
    try {
      address = parseAddress(text);
    } catch (error) {
      return expect(error.message).toMatch(/^spec\.url |lets anyone/);
    }
    expect(address.path ?? address.url).toMatch(/^(\/|(https|ssh):\/\/[^-]|(\w[-\w.]*@)?[\w[][-\w.:\]]*(?<!:):(?!:))/);
  },
);
