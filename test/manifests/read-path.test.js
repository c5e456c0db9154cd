import { mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { readPath } from "../../src/manifests/read-path.ts";

const base = mkdtempSync(path.join(tmpdir(), "drover-manifests-"));
afterAll(() => rmSync(base, { recursive: true }));

/** Reads a folder of files, where `{ target }` makes a symbolic link. Errors name files relative to the folder. */
async function read(files, start = ".") {
  const folder = mkdtempSync(path.join(base, "case-"));
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(folder, name);
    mkdirSync(path.dirname(file), { recursive: true });
    if (content.target) symlinkSync(content.target, file);
    else writeFileSync(file, content.size ? "" : content);
    if (content.size) truncateSync(file, content.size);
  }
  const { manifests, skipped, errors } = await readPath(path.join(folder, start));
  return {
    manifests: manifests.map(({ manifest }) => manifest),
    names: manifests.map(({ manifest }) => manifest.metadata.name).sort(),
    lines: manifests.map(({ line }) => line),
    skipped,
    errors: errors.map((error) => error.replaceAll(`${folder}/`, "")),
  };
}

const machine = (name = "web", more = "") =>
  `apiVersion: drover/v1\nkind: Machine\nmetadata:\n  name: ${name}\nspec:\n  class: small\n${more}`;
const web = {
  apiVersion: "drover/v1",
  kind: "Machine",
  metadata: { name: "web", namespace: "default" },
  spec: { class: "small" },
};
const exported = { ...web, metadata: { ...web.metadata, resourceVersion: "7", generation: 2 }, status: { pool: "a" } };

describe("a file as people save it gives the clean file's result", () => {
  const utf16 = (text) => Buffer.from(text, "utf16le");
  test.each([
    ["a BOM", "a.yaml", `\uFEFF${machine()}`],
    ["CRLF", "a.yaml", machine().replaceAll("\n", "\r\n")],
    ["UTF-16LE", "a.yaml", utf16(`\uFEFF${machine()}`)],
    ["UTF-16BE", "a.yaml", utf16(`\uFEFF${machine()}`).swap16()],
    ["UTF-16 without a BOM", "a.yaml", utf16(machine())],
    ["a capital extension", "a.YmL", machine()],
    ["a hidden folder", ".fleet/a.yaml", machine()],
    ["empty documents", "a.yaml", `# note\n---\n---\n\uFEFF${machine()}...\n--- # end\n---`],
    ["a directive", "a.yaml", `%YAML 1.1\n---\n${machine()}`],
    ["JSON with tabs", "a.JSON", JSON.stringify(web, null, "\t")],
    ["a JSON array", "a.json", JSON.stringify([web])],
    ["a List", "a.json", JSON.stringify({ apiVersion: "v1", kind: "List", items: [web] })],
    ["an export", "a.json", JSON.stringify({ metadata: { resourceVersion: "9" }, items: [exported] })],
  ])("%s", async (_, name, content) => {
    expect(await read({ [name]: content })).toMatchObject({ manifests: [web], skipped: 0, errors: [] });
  });
});

test("anchors and merge keys work, any number of times, and own keys win", async () => {
  const first = "- &m {apiVersion: drover/v1, kind: Machine, metadata: {name: m}, spec: &s {class: a, power: on}}\n";
  const rest = Array.from({ length: 300 }, (_, n) => `- {<<: *m, metadata: {name: m${n}}, spec: {class: b, <<: [*s]}}`);
  const { manifests, errors } = await read({ "a.yaml": first + rest.join("\n") });
  expect(errors).toEqual([]);
  expect(manifests[300]).toMatchObject({ metadata: { name: "m299" }, spec: { class: "b", power: "on" } });
});

test.each(["1.10", "007", "0x1F", "1e3", "0o17", "12345678901234567890", "True"])(
  "%s in a text field stays as written",
  async (text) => {
    const more = `  poolSelector: { ${text}: ${text} }\n  tolerations: [{ key: ${text}, value: ${text} }]\n`;
    const secret = `apiVersion: drover/v1\nkind: Secret\nmetadata: { name: 007 }\nstringData: { pin: ${text} }`;
    const { manifests } = await read({ "a.yaml": `${machine("web", more)}---\n${secret}` });
    expect(manifests[0].spec.poolSelector).toEqual({ [text]: text });
    expect(manifests[0].spec.tolerations).toEqual([{ key: text, value: text }]);
    expect(manifests[1]).toMatchObject({ metadata: { name: "007" }, spec: { stringData: { pin: text } } });
  },
);

test("numbers and booleans stay so where the field wants them", async () => {
  const pool = `apiVersion: drover/v1\nkind: MachinePool\nmetadata: { name: p }
spec: { driver: simulated, limits: { cpu: 2, machines: 40 } }\n---\n`;
  const { manifests } = await read({ "a.yaml": pool + machine("web", "  protect: true") });
  expect(manifests.map(({ spec }) => spec)).toMatchObject([{ limits: { cpu: 2, machines: 40 } }, { protect: true }]);
});

test("all errors come at once, each with its file, line and column", async () => {
  const { errors } = await read({
    "a.yaml": `${machine()}---\n${machine("db", "  powr: On\n  volumes:\n    - name: BAD\n      volume: x\n")}`,
    "b.yaml": `\n${machine()}`,
    "c.yaml": machine("c", "  class: big\n"),
    "d.yaml": machine("d", "\tpower: On\n"),
  });
  expect(errors).toEqual([
    expect.stringMatching(/^a.yaml:16:7: Machine db: spec.volumes\[0\].name: must be lower-case/),
    'a.yaml:14:3: Machine db: spec.powr: unknown field "powr"; did you mean power?',
    'c.yaml:7:3: duplicate key "class"',
    "d.yaml:7:1: invalid YAML: tabs cannot indent; use spaces",
    "b.yaml:2:1: Machine web: duplicate; also declared at a.yaml:1:1",
  ]);
});

test.each([
  '"hunter2\\q"',
  "*hunter2",
  "!hunter2 x",
  "!hunter2!a x",
  "|hunter2",
  "@hunter2",
  "a: hunter2",
  "[hunter2",
  '"a" hunter2',
  "[hunter2]",
])("an error never repeats the value %s", async (value) => {
  const { errors } = await read({ "a.yaml": machine("web", `  userData: ${value}\n`) });
  expect(errors[0]).toMatch(/^a.yaml:[78]:\d+: /);
  expect(errors.join()).not.toContain("hunter2");
});

test("other tools' documents are skipped and counted", async () => {
  const result = await read({
    "k8s.yaml": `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n---
apiVersion: cluster.x-k8s.io/v1beta1\nkind: Machine\nmetadata: { name: a }\nspec: {}\n---\n${machine()}`,
    "flux.yaml": "kind: Kustomization\nresources: [a.yaml]",
    "stack.yaml": "Resources: { a: !Ref b }",
    "play.yml": "- hosts: all\n- hosts: db",
    "package.json": '{ "name": "drover-config", "version": "1.0.0" }',
    "README.md": "not: [yaml",
  });
  expect(result).toMatchObject({ names: ["web"], skipped: 6, errors: [] });
});

test.each([
  ["apiVersion:", "apiversion:"],
  ["apiVersion:", "apiVerison:"],
  ["apiVersion: drover/v1\n", ""],
  ["apiVersion: drover/v1\nkind: Machine\n", ""],
  ["apiVersion: drover/v1\nkind: Machine\n", "kind: Mchne\n"],
  ["apiVersion: drover", "apiVersion:drover"],
  ["drover/v1", ""],
  ["drover/v1", "v1"],
  ["drover/v1", "apps/v1"],
  ["drover/v1", "drover/v2"],
  ["drover/v1", "Drover/V1"],
  ["drover/v1", "drvoer/v1"],
  ["drover/v1", "drover.io/v1"],
  [/.*(?=spec)/s, ""],
  [/ver\/v1.*/s, ""],
  ["kind:", "Kind:"],
  ["kind: Machine\n", ""],
  ["Machine", "machine"],
  [/^/gm, "  ", "web:\n"],
  [/.*/s, "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n"],
  [/^/, "apiVersion: v1\nkind: ConfigMap\n"],
  [/^/, "<<<<<<< HEAD\n"],
])("a manifest with %j turned into %j is an error, not skipped", async (from, to, before = "") => {
  const { errors, skipped, names } = await read({ "a.yaml": before + machine().replace(from, to) });
  expect({ skipped, names }).toEqual({ skipped: 0, names: [] });
  expect(errors[0]).toMatch(/^a.yaml:\d+:\d+: /);
});

test.each([
  ["a colon without its space", "kind: MachinePool\nspec: { driver: simulated, limits: { cpu:64 } }", "4:38"],
  ["a comma in unquoted text", "kind: Secret\nstringData: { password: hunter,two }", "4:32"],
])("%s in braces is an error, not a value that is dropped", async (_, text, place) => {
  const { errors } = await read({ "a.yaml": `apiVersion: drover/v1\nmetadata: { name: a, labels: }\n${text}\n` });
  expect(errors).toEqual([
    `a.yaml:${place}: a key has no value; put a colon and a space after it, or quote text that holds a comma`,
  ]);
  expect(await read({ "other.yaml": "tags: { a, b }" })).toMatchObject({ errors: [], skipped: 1 });
});

test(".droverignore excludes files as .gitignore would, from above and below the path", async () => {
  const files = {
    ".git/config.yaml": "{",
    ".droverignore": "\uFEFFcharts/\r\n*.tmpl.yaml\r\n/staging\r\n",
    "fleet/charts/a.yaml": "{{",
    "fleet/a.tmpl.yaml": "{{",
    "fleet/keep/.droverignore": "!b.tmpl.yaml",
    "fleet/keep/b.tmpl.yaml": machine("kept"),
    "staging/a.yaml": machine("staged"),
  };
  expect(await read(files)).toMatchObject({ names: ["kept"], errors: [] });
  expect(await read(files, "fleet")).toMatchObject({ names: ["kept"], errors: [] });
  expect(await read(files, "staging")).toMatchObject({ names: ["staged"], errors: [] });
});

test("links inside the repository are followed, and what they reach twice is read once", async () => {
  const files = {
    ".git/HEAD": "",
    "shared/a.yaml": machine("a"),
    "b.txt": machine("b"),
    "fleet/c.yaml": machine("c"),
    "fleet/shared": { target: "../shared" },
    "fleet/b.yaml": { target: "shared/../b.txt" },
    "fleet/again.yaml": { target: "c.yaml" },
    "fleet/self": { target: "." },
    "fleet/.#c.yaml": { target: "editor@host.1" },
  };
  expect(await read(files, "fleet")).toMatchObject({ names: ["a", "b", "c"], errors: [] });
});

test.each([
  ["../outside.yaml", "leads out of the folder"],
  [path.join(base, "outside.yaml"), "leads out of the folder"],
  ["gone.yaml", "leads to nothing"],
  ["a.yaml", "leads round in a circle"],
])("a link to %s is an error", async (target, cause) => {
  writeFileSync(path.join(base, "outside.yaml"), machine());
  const { errors, names } = await read({ "a.yaml": { target } });
  expect(errors).toEqual([expect.stringContaining(`a.yaml:1:1: the symbolic link ${cause}`)]);
  expect(names).toEqual([]);
});

const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join("\n");
test.each([
  ["a huge file", { size: 65 * 2 ** 20 }, "larger than 64 MiB"],
  ["a huge document", `a: ${"b".repeat(17 * 2 ** 20)}`, "larger than 16 MiB"],
  ["a flood of documents", "---\n".repeat(1_000_001), "over 1000000 documents"],
  ["deep nesting", `${"[".repeat(200)}${"]".repeat(200)}`, "nested more than 100"],
  ["a flood of brackets", "[".repeat(2 ** 20), "nested more than 100"],
  ["a flood of items", `[${"a,".repeat(2 ** 22)}]`, "over 2000000 commas"],
  ["a flood of closing brackets", "]".repeat(2 ** 22), "invalid YAML"],
  ["multiplying aliases", `a0: &a0 x\n${laughs}`, "aliases expand it"],
  ["an alias inside itself", "a: &a [*a]", "no anchor"],
  ["a no-break space", machine().replace(": ", ":\u00a0"), "the line has a no-break space"],
  ["Latin-1", Buffer.from("a: b\n# café", "latin1"), "a.yaml:2:6: is not UTF-8"],
])("%s is refused", async (_, content, cause) => {
  expect((await read({ "a.yaml": content })).errors).toEqual([expect.stringContaining(cause)]);
});

test("a file large enough for workers keeps its order and its lines", async () => {
  const documents = Array.from({ length: 4000 }, (_, n) => machine(`m${n}`, n === 3999 ? "  powr: On\n" : ""));
  const { manifests, lines, errors } = await read({ "a.yaml": documents.join("---\n") });
  expect([manifests.length, manifests[3000].metadata.name, lines[3000]]).toEqual([3999, "m3000", 21_001]);
  expect(errors).toEqual([expect.stringMatching(/^a.yaml:28000:3: Machine m3999: spec.powr/)]);
});

test("a missing path is an error", async () => {
  expect((await read({}, "gone")).errors).toEqual(["gone: no such file or folder"]);
});
