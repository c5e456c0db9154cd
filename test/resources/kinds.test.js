import fc from "fast-check";
import { expect, test } from "vitest";
import { describeProblem, readManifest } from "../../src/resources/manifest.ts";
import { formatBytes, parseBytes, parseCores } from "../../src/resources/quantity.ts";
import { KINDS } from "../../src/resources/registry.ts";
import { EACH, fieldsIn, specSchemaOf, statusSchemaOf } from "../../src/resources/schema.ts";

const problemsOf = (kind, spec, metadata = { name: "a" }) =>
  readManifest({ apiVersion: "drover/v1", kind, metadata, spec }).problems?.map(describeProblem);

test.each([
  ["4Gi", 2 ** 32],
  ["4gi", 2 ** 32],
  ["4GiB", 2 ** 32],
  ["4G", 4e9],
  ["4GB", 4e9],
  ["1.5Ki", 1536],
  ["1e3", 1000],
  [512, 512],
  ["512m", undefined],
  ["-1Gi", undefined],
  ["Gi", undefined],
  ["9999Pi", undefined],
])("%s is %s bytes", (written, bytes) => expect(parseBytes(written)).toBe(bytes));

test("cores are read to a thousandth", () => {
  expect([2, "2", "500m", "0.1", "2Gi"].map(parseCores)).toEqual([2, 2, 0.5, 0.1, undefined]);
});

test("a size reads back as it was formatted", () => {
  const sizes = fc
    .tuple(fc.nat(8000), fc.constantFrom(1, 1e3, 2 ** 20, 1e9, 2 ** 40))
    .map(([count, unit]) => count * unit);
  fc.assert(
    fc.property(sizes, (bytes) => parseBytes(formatBytes(bytes)) === bytes),
    { seed: 1 },
  );
});

test.each([
  [
    "Machine",
    { clas: "small", power: "maybe" },
    [
      "spec.class: is required",
      "spec.power: must be one of On, Off",
      'spec.clas: unknown field "clas"; did you mean class?',
    ],
  ],
  ["Machine", { class: "a", volumes: [{ name: "x" }] }, ["spec.volumes[0]: needs exactly one of ephemeral and volume"]],
  [
    "Machine",
    {
      class: "a",
      volumes: [
        { name: "x", volume: "v" },
        { name: "x", volume: "w" },
      ],
    },
    ["spec.volumes[1].name: is already used in this list"],
  ],
  [
    "Machine",
    {
      class: "a",
      volumes: [
        { name: "x", volume: "v" },
        { name: "y", volume: "v" },
      ],
    },
    ["spec.volumes[1].volume: is already used in this list"],
  ],
  ["Machine", { class: "a", "pass word=hunter2": 1 }, ["spec: unknown field (not shown)"]],
  ["Machine", { class: "a", volumes: null }, undefined],
  ["Machnie", {}, ['kind: unknown kind "Machnie"; did you mean Machine?']],
  [
    "MachineClass",
    { cpu: 1, memory: 4096 },
    ["spec.memory: must be a size with a unit, such as 512Mi or 4Gi, and at least 1Mi"],
  ],
  ["Image", { disk: "https://images.example/d" }, ["spec.disk: is a URL, so it needs sha256"]],
  ["Image", { disk: "a/../../etc/shadow" }, [expect.stringContaining("within the --images folder")]],
  ["Network", { cidr: "10.1.0.5/16" }, [expect.stringContaining("given by its first address")]],
  ["KeyPair", { publicKey: "ssh-ed25519 AAAA" }, [expect.stringContaining("one OpenSSH public key")]],
])("a %s with %j is told %j", (kind, spec, problems) => expect(problemsOf(kind, spec)).toEqual(problems));

test.each(KINDS)("every field of $kind is described, and none that is sensitive sits in a list", (kind) => {
  const fields = [specSchemaOf(kind), statusSchemaOf(kind)].flatMap((schema) => fieldsIn(schema));
  expect(fields.filter(({ path, schema }) => path.at(-1) !== EACH && !schema.description)).toEqual([]);
  expect(fields.filter(({ path, schema }) => path.includes(EACH) && schema["x-sensitive"])).toEqual([]);
});
