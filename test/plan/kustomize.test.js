import { expect, test } from "vitest";
import { git, writeFiles } from "../support/git.js";
import { ironMachine } from "../support/ironcore.js";
import { machine, machineClass, pool } from "../support/manifests.js";
import { startFleet } from "../support/plans.js";

const K = "kustomization.yaml";
const LISTED = "base.yaml, ns.yaml, a.yaml";

test("a plan refuses the removals that a sync would refuse, in the same words", async () => {
  const fleet = await startFleet({
    "base.yaml": [machineClass(), pool()],
    "ns.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: { name: shop }\n",
    "a.yaml": [machine("a")],
    "b.yaml": ironMachine("b"),
  });
  const expectRefused = async (change, words) => {
    writeFiles(fleet.work, change);
    const { errors } = await fleet.plan();
    fleet.push();
    expect(errors[0]).toContain(words);
    expect(errors).toEqual((await fleet.settle()).status.errors);
    git(fleet.work, "reset", "--hard", "HEAD~");
  };
  await expectRefused({ [K]: `resources: [${LISTED}]` }, "does not list it");
  await expectRefused({ [K]: "resources: [ns.yaml]" }, "does not list it");
  await expectRefused(
    { [K]: "resources: [ns.yaml]", "b.yaml": ironMachine("b", { power: "Off" }) },
    "does not list it",
  );

  fleet.push({ "c.yaml": [machine("c")], [K]: `resources: [${LISTED}, b.yaml, c.yaml]` });
  await fleet.settle();
  writeFiles(fleet.work, { [K]: `resources: [${LISTED}, b.yaml]` });
  expect(await fleet.plan()).toMatchObject({ errors: [], does: ["delete c"] });
  await expectRefused({ [K]: "resources: [ns.yaml, https://example.com/vms]" }, "a remote resource is not supported");
});

test("and those of a folder that loses its kustomization", async () => {
  const fleet = await startFleet({
    "all.yaml": [machineClass(), pool(), machine("a")],
    [K]: "namespace: shop\nresources: [all.yaml]",
  });
  writeFiles(fleet.work, { [K]: null });
  expect((await fleet.plan()).errors[0]).toContain("no longer has its kustomization");
});
