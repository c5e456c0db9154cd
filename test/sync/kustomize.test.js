import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { Machine } from "../../src/resources/registry.ts";
import { filesOfSource } from "../../src/store/source-records.ts";
import { makeRepository, writeFiles } from "../support/git.js";
import { startEngine } from "../support/git-engine.js";
import { documents, ironcore, ironMachine, templatedVolume } from "../support/ironcore.js";
import { machine } from "../support/manifests.js";
import { kustomization } from "../support/overlays.js";
import { scratch } from "../support/server.js";

const power = (name, value) => ironcore("Machine", name, { spec: { power: value } });
const FILES = {
  "base/kustomization.yaml": "resources: [a.yaml, c.yaml]",
  "base/a.yaml": documents(
    ironMachine("a", { volumes: [templatedVolume("data", { resources: { storage: "2Gi" } })] }),
    ironMachine("b"),
  ),
  "base/c.yaml": ironMachine("c"),
  "prod/kustomization.yaml": kustomization({
    namespace: "prod",
    resources: ["../base"],
    patches: [{ path: "patch.yaml" }],
  }),
  "prod/patch.yaml": power("b", "On"),
};

async function follow(sort, files, path) {
  const folder = scratch();
  const repository = makeRepository(folder);
  const write = sort === "url" ? repository.push : (changed) => writeFiles(repository.work, changed);
  write(files);
  const fleet = await startEngine(folder, { [sort]: sort === "url" ? repository.bare : repository.work, path });
  return { fleet, push: (changed) => [write(changed), fleet.sync()][1] };
}

test.each(["url", "folder"])("only the documents that a change concerns are read again (%s)", async (sort) => {
  const { fleet, push } = await follow(sort, FILES, "prod");
  expect(fleet.machines()).toEqual(["a", "b", "c"]);
  await push({ "prod/patch.yaml": power("b", "Off") });
  expect(fleet.declared.at(-1)).toEqual(["b"]);
  expect(fleet.store.durable.get(Machine, "prod/b").spec.power).toBe("Off");
  await push({ "base/c.yaml": ironMachine("c", { power: "Off" }) });
  expect(fleet.declared.at(-1)).toEqual(["c"]);
  const earlier = fleet.declared.length;
  await push({ "prod/kustomization.yaml": `# Production\n${FILES["prod/kustomization.yaml"]}` });
  expect(fleet.declared.slice(earlier).flat()).toEqual([]);
});

test("a refusal by the server has the patch's line, and an unlisted file is pruned", async () => {
  const { fleet, push } = await follow("url", FILES, "prod");
  const smaller = ironcore("Machine", "a", {
    spec: { volumes: [templatedVolume("data", { resources: { storage: "1Gi" } })] },
  });
  expect((await push({ "prod/patch.yaml": smaller })).errors).toEqual([
    "prod/patch.yaml:12:15: Machine prod/a: spec.volumes[0].ephemeral.volumeTemplate.spec.resources.storage: cannot shrink from 2Gi to 1Gi",
  ]);
  await push({ "prod/patch.yaml": power("b", "On"), "base/kustomization.yaml": "resources: [a.yaml]" });
  expect(fleet.machines()).toEqual(["a", "b"]);
});

test("what a release that skipped kustomizations has made is not removed by the upgrade", async () => {
  const files = { "a.yaml": [machine("a")], "b.yaml": [machine("b")] };
  const { fleet, push } = await follow("url", files);
  const oldSalt = hash("sha256", JSON.stringify([2, [false, null, null]]), "base64url").slice(0, 8);
  fleet.store.write((draft) => {
    for (const file of draft.find(filesOfSource, "git")) draft.put({ ...file, digest: oldSalt + file.digest.slice(8) });
  });
  const { errors } = await push({ "kustomization.yaml": "namespace: shop\nresources: [a.yaml]" });
  expect(errors).toEqual(["a", "b"].map((name) => expect.stringContaining(`which would remove Machine ${name};`)));
  expect((await push({ "kustomization.yaml": "resources: [a.yaml, b.yaml]" })).errors).toBeUndefined();
  expect(fleet.machines()).toEqual(["a", "b"]);
});

const K = "kustomization.yaml";
const NAMESPACE = "apiVersion: v1\nkind: Namespace\nmetadata: { name: shop }\n";
const IRON = { "a.yaml": ironMachine("a"), "b.yaml": ironMachine("b") };
const MIXED = { ...IRON, "b.yaml": [machine("b")] };
const SHOP = { ...MIXED, "ns.yaml": NAMESPACE, [K]: "namespace: shop\nresources: [ns.yaml, a.yaml, b.yaml]" };

test.each([
  [
    "a new kustomization forgets a file",
    IRON,
    { [K]: "resources: [a.yaml]" },
    "b.yaml:1:1: a kustomization now decides",
  ],
  [
    "a new kustomization forgets a file that the same commit edits",
    IRON,
    { [K]: "resources: [a.yaml]", "b.yaml": ironMachine("b", { power: "Off" }) },
    "b.yaml:1:1: a kustomization now decides",
  ],
  [
    "a kustomization comes to list a native manifest",
    { ...MIXED, [K]: "resources: [a.yaml]" },
    { "c.yaml": [machine("c")], [K]: "resources: [a.yaml, c.yaml]" },
    "b.yaml:1:1: a kustomization now decides",
  ],
  [
    "the kustomization is deleted",
    SHOP,
    { [K]: null },
    "a.yaml:1:1: the source's folder no longer has its kustomization",
  ],
  [
    "the last native file is taken out, and so is read as it stands",
    SHOP,
    { [K]: "namespace: shop\nresources: [ns.yaml, a.yaml]" },
    "b.yaml:1:1: the file is now read without",
  ],
  [
    "the machines move to a remote base",
    SHOP,
    { "a.yaml": null, "b.yaml": null, [K]: "resources: [ns.yaml, https://example.com/vms]" },
    "a remote resource is not supported",
  ],
])("no machine goes when %s", async (_, files, change, error) => {
  const { fleet, push } = await follow("url", files);
  const uids = () => [...fleet.store.durable.all(Machine)].map(({ metadata }) => metadata.uid);
  const before = uids();
  expect((await push(change)).errors?.[0]).toContain(error);
  expect([uids(), fleet.machines()]).toEqual([before, ["a", "b"]]);
});

test.each(["url", "folder"])("an overlay's bases outlast the loss of its kustomization (%s)", async (sort) => {
  const { fleet, push } = await follow(sort, { ...FILES, "prod/own.yaml": [machine("own")] }, "prod");
  const { errors } = await push({ "prod/kustomization.yaml": null, "prod/patch.yaml": null });
  expect(errors[0]).toContain("base/a.yaml:1:1: the source's folder no longer has its kustomization");
  expect(fleet.machines()).toEqual(["a", "b", "c", "own"]);
});
