// The real kubectl builds each overlay, and what it prints must read the same as the overlay itself.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { folderWith, ironcore, read, readIn } from "../support/ironcore.js";
import { PATH_WITH_KUBECTL as PATH } from "../support/kubectl.js";
import { kustomization, OVERLAYS } from "../support/overlays.js";

const kustomize = (folder) =>
  execFileSync("kubectl", ["kustomize", folder], { env: { PATH }, encoding: "utf8", stdio: "pipe" });
const byName = ({ objects }) => Object.fromEntries(objects.map((each) => [`${each.kind} ${each.metadata.name}`, each]));

test.each(["base", "prod", "test"])("%s is built as kubectl builds it", async (overlay) => {
  // kustomize does not know that a native pool has no namespace.
  const files = { ...OVERLAYS, "infra/all.yaml": OVERLAYS["infra/all.yaml"].replace(/---\napiVersion: drover.*/s, "") };
  const folder = folderWith(files);
  const [ours, theirs] = [
    await readIn(folder, overlay),
    await read({ "built.yaml": kustomize(path.join(folder, overlay)) }),
  ];
  expect([ours.errors, theirs.errors]).toEqual([[], []]);
  expect(ours.objects.length).toBeGreaterThan(5);
  expect(byName(ours)).toEqual(byName(theirs));
});

test.each([
  ["another name", ironcore("Machine", "web-9", { spec: { power: "Off" } })],
  ["a namespace that it has yet to get", ironcore("Machine", "db", { spec: { power: "Off" } }, { namespace: "late" })],
])("both refuse a patch for %s", async (_, patch) => {
  const late = kustomization({ namespace: "late", resources: ["../base"], patches: [{ patch }] });
  const folder = folderWith({ ...OVERLAYS, "late/kustomization.yaml": late });
  expect(() => kustomize(path.join(folder, "late"))).toThrow("no matches");
  expect((await readIn(folder, "late")).errors).toEqual([expect.stringContaining("the patch matches no resource")]);
});
