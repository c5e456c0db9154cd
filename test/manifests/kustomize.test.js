import path from "node:path";
import { expect, test } from "vitest";
import { readPath } from "../../src/manifests/read-path.ts";
import { folderWith, ironcore, ironMachine, read } from "../support/ironcore.js";
import { machine, machineClass } from "../support/manifests.js";
import { kustomization, OVERLAYS, operations } from "../support/overlays.js";

const DEPLOYMENT = "apiVersion: apps/v1\nkind: Deployment\nmetadata: { name: app }\n";
const over = (text, files) =>
  read({ "web.yaml": ironMachine("web"), "kustomization.yaml": `resources: [web.yaml]\n${text}`, ...files });

test("a folder of overlays gives each overlay, and neither bases, patches nor unlisted files", async () => {
  const { names, errors } = await read(OVERLAYS);
  expect(errors).toEqual([]);
  expect(names.join(" ")).toBe(
    "large prod/boot prod/db prod/lan prod/web-1 prod/web-2 rack-1 small test/boot test/db test/lan test/renamed test/web-1 test/web-2",
  );
});

test("the outermost kustomization decides alone, and its file may be named in place of its folder", async () => {
  const files = { ...OVERLAYS, "kustomization.yaml": "resources: [infra]" };
  expect((await read(files, "kustomization.yaml")).names).toEqual(["large", "rack-1", "small"]);
});

test("native manifests take a namespace only where their kind has one, and unlisted ones are not read", async () => {
  const files = { "a.yaml": [machine("web"), machineClass()], "b.yaml": [machine("draft")] };
  expect((await read({ ...files, "kustomization.yaml": "namespace: shop\nresources: [a.yaml]" })).names).toEqual([
    "shop/web",
    "small",
  ]);
  expect(await read({ ...files, "kustomization.yaml": "resources: []" })).toMatchObject({ names: [], errors: [] });
});

test("native manifests beside a kustomization that was written for a cluster are still read", async () => {
  const beside = { "vm.yaml": [machine("native")], "draft.yaml": ironMachine("draft"), "app.yaml": DEPLOYMENT };
  expect(await over("namespace: shop", beside)).toMatchObject({ names: ["default/native", "shop/web"], errors: [] });
  const foreign =
    "resources: [app.yaml, secret.yaml, https://example.com/x.yaml]\nnamePrefix: x-\nimages: [{ name: app }]";
  const files = { ...beside, "secret.yaml": ironcore("Secret", "app"), "kustomization.yaml": foreign };
  expect(await read(files)).toMatchObject({ names: ["default/native"], skipped: 4, errors: [] });
});

test(".droverignore takes out a listed file, or the kustomization itself", async () => {
  const files = {
    "lb.yaml": ironcore("LoadBalancer", "lb"),
    "web.yaml": ironMachine("web"),
    "kustomization.yaml": "namespace: shop\nresources: [web.yaml, lb.yaml]",
  };
  expect(await read({ ...files, ".droverignore": "lb.yaml" })).toMatchObject({ names: ["shop/web"], errors: [] });
  expect((await read({ ...files, ".droverignore": "lb.yaml\nkustomization.yaml" })).names).toEqual(["default/web"]);
});

test.each([
  "namePrefix",
  "images",
  "configMapGenerator",
  "secretGenerator",
  "components",
  "replacements",
  "commonAnnotations",
])("%s is refused by name", async (field) => {
  expect((await over(`${field}: []`)).errors).toEqual([
    expect.stringContaining(`kustomization.yaml:2:1: ${field}: is not supported`),
  ]);
});

const patches = (...entries) => kustomization({ patches: entries }).replace(/^(.*\n){2}/, "");

test.each([
  ["namspace: a", 'kustomization.yaml:2:1: namspace: unknown field "namspace"; did you mean namespace?'],
  ["namespace: A", "kustomization.yaml:2:1: namespace: must be lower-case"],
  ["bases: [gone.yaml]", "kustomization.yaml:2:9: gone.yaml leads to nothing in the repository"],
  ["bases: [../x]", "kustomization.yaml:2:9: ../x leads out of the repository"],
  ["bases: [/etc]", "kustomization.yaml:2:9: /etc must be relative"],
  ["bases: [.]", "kustomization.yaml:2:9: . leads back to a kustomization that includes this one"],
  ["bases: [https://example.com/base]", "kustomization.yaml:2:9: a remote resource is not supported"],
  ["bases: [web.yaml]", "web.yaml:1:1: Machine web: duplicate"],
  ["labels: [{ pairs: { a: b }, fields: [] }]", "kustomization.yaml:2:29: labels[0].fields: is not supported"],
  ["patches: [{ path: p.yaml, options: {} }]", "kustomization.yaml:2:27: patches[0].options: is not supported"],
  [
    "patches: [{ path: p.yaml, target: { name: ( } }]",
    "kustomization.yaml:2:37: patches[0].target.name: must be a name or",
  ],
  ["patches: [{ path: ops.yaml }]", "ops.yaml:1:1: a JSON patch needs a target"],
  [
    "patches: [{ path: ops.yaml, target: { kind: Machine } }]",
    "ops.yaml:2:3: Machine web: path leads to nothing that remove can work on",
  ],
  ["patches: [{ path: bad.yaml }]", "bad.yaml:7:5: Machine web: spec.machinePoolRef.name: must be lower-case"],
  [
    patches(operations({ name: "web" }, { op: "add", path: "/spec/power", value: "Half" })),
    "kustomization.yaml:8:9: Machine web: spec.power: must be one of On, Off",
  ],
  [
    patches(
      operations(
        {},
        ...Array(40)
          .fill(0)
          .map(() => ({ op: "copy", from: "/spec", path: "/spec/a" })),
      ),
    ),
    "at most 8 copy operations",
  ],
])("an error names the kustomization's or the patch's own line (%#)", async (text, error) => {
  const files = {
    ".git/HEAD": "",
    "p.yaml": ironcore("Machine", "web"),
    "ops.yaml": "- op: remove\n  path: /spec/power\n",
    "bad.yaml": ironcore("Machine", "web", { spec: { machinePoolRef: { name: "Rack" } } }),
  };
  expect((await over(text, files)).errors).toEqual([expect.stringContaining(error)]);
});

test.each(["", "resources: [web.yaml", "resource: [web.yaml]", "resources: web.yaml", "- web.yaml"])(
  "a damaged kustomization is an error, and never an empty fleet: %j",
  async (text) => {
    const { errors } = await read({ "web.yaml": ironMachine("web"), "kustomization.yaml": text });
    expect(errors[0]).toMatch(/^kustomization.yaml:\d+:\d+: /);
  },
);

test("neither a pattern nor bases that double at each level can make it run long", async () => {
  const slow = operations({ name: "(a*)*b" }, { op: "remove", path: "/spec" });
  expect((await over(patches(slow), { "web.yaml": ironMachine("a".repeat(200)) })).errors).toEqual([]);
  const files = { "l30/kustomization.yaml": "resources: [web.yaml]", "l30/web.yaml": ironMachine("web") };
  for (let level = 0; level < 30; level++)
    files[`l${level}/kustomization.yaml`] = `resources: [../l${level + 1}, ../l${level + 1}]`;
  expect((await read(files)).errors).toEqual([expect.stringContaining("takes in its bases over 10000 times")]);
});

test("what copies add to a document counts towards the size of a reading", async () => {
  const copies = [..."abcdefgh"].map((key) => ({ op: "copy", from: "/spec", path: `/spec/${key}` }));
  const large = ironMachine("web", { image: "a".repeat(4 * 2 ** 20) });
  const { errors } = await over(patches(operations({}, ...copies)), { "web.yaml": large });
  expect(errors).toEqual([expect.stringMatching(/^web.yaml:1:1: .* expand what is read past/)]);
});

test.each([
  ["namespace: shop", "kustomization.yaml", "kustomization.yaml:1:1: resources: is required; to declare nothing"],
  ["resources:\n", "kustomization.yaml", "kustomization.yaml:1:1: resources: is required; to declare nothing"],
  ["resources: [web.yaml]", "Kustomization.yaml", "Kustomization.yaml:1:1: must be named kustomization.yaml"],
  ["resources: [web.yaml]", "kustomisation.yml", "kustomisation.yml:1:1: must be named kustomization.yaml"],
])("a kustomization that is cut short or misnamed is an error: %j in %s", async (text, name, error) => {
  expect((await read({ "web.yaml": ironMachine("web"), [name]: text })).errors).toEqual([
    expect.stringContaining(error),
  ]);
});

test.each([
  [{ $patch: "replace", spec: {} }, "$patch: replace works on a field"],
  [{ spec: { volumes: [{ name: "data", $patch: "delete" }] } }, "$patch does not work in a list"],
])("a directive that kustomize would not carry out is refused: %j", async (fields, error) => {
  const { errors } = await over(patches({ patch: ironcore("Machine", "web", fields) }));
  expect(errors).toEqual([expect.stringContaining(error)]);
});

test("a kustomization whose files are all commented out does not bring unlisted ones to life", async () => {
  const files = { "web.yaml": "# kind: Machine\n", "draft.yaml": [machine("draft")] };
  expect(await over("", files)).toMatchObject({ names: [], errors: [] });
});

test("a component is built if its own folder is read", async () => {
  expect((await over("kind: Component")).names).toEqual(["default/web"]);
});

test("files that a kustomization leaves out are named", async () => {
  const unlisted = async (listed, other) => {
    const folder = folderWith({ "kustomization.yaml": "resources: [a.yaml]", "a.yaml": listed, "b.yaml": other });
    return (await readPath(folder)).unlisted.map((file) => path.basename(file));
  };
  expect(await unlisted([machine("a")], [machine("b")])).toEqual(["b.yaml"]);
  expect(await unlisted(ironMachine("a"), ironMachine("b"))).toEqual(["b.yaml"]);
  expect(await unlisted(ironMachine("a"), [machine("b")])).toEqual([]);
});

test("many changes over many bases are refused before they are multiplied out", async () => {
  const labels = Array(3000).fill("{ pairs: { a: b } }").join();
  const files = { "l0/kustomization.yaml": `resources: [../l1]\nlabels: [${labels}]`, "web.yaml": ironMachine("web") };
  for (let level = 1; level < 13; level++)
    files[`l${level}/kustomization.yaml`] = `resources: [../l${level + 1}, ../l${level + 1}]`;
  files["l13/kustomization.yaml"] = "resources: [../web.yaml]";
  expect((await read(files)).errors).toEqual([expect.stringContaining("counted once for each base that they reach")]);
});
