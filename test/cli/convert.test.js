import { chmodSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { Machine } from "../../src/resources/registry.ts";
import { createToken } from "../support/agent.js";
import { git, makeRepository, writeFiles } from "../support/git.js";
import { startFleet } from "../support/git-fleet.js";
import { documents, folderWith, ironcore, ironMachine, readIn, templatedVolume } from "../support/ironcore.js";
import { kustomization, OVERLAYS, operations } from "../support/overlays.js";
import { drover, scratch } from "../support/server.js";

const textOf = (folder, file) => readFileSync(path.join(folder, file), "utf8");

test("an overlay is planned and synced, and pushing its conversion changes nothing in the fleet", async () => {
  const fleet = await startFleet(OVERLAYS, ["--path", "prod"]);
  const { work } = fleet.repository;
  const run = (...args) => fleet.server.drover(args, { cwd: work });
  await fleet.running("db", "web-1", "web-2");
  const lives = await fleet.lives();

  writeFiles(work, { "prod/db.json": OVERLAYS["prod/db.json"].replace("large", "small") });
  const planned = await run("plan", "-f", "prod/db.json", "-o", "json");
  expect(JSON.parse(planned.stdout).changes).toMatchObject([
    { name: "db", fields: [{ before: "large", after: "small" }] },
  ]);
  const env = { ...fleet.server.env, DROVER_TOKEN: await createToken(fleet.server, "ci", "--role", "viewer") };
  const viewed = await drover(["plan", "-f", "prod", "-o", "json"], { cwd: work, env });
  expect(JSON.parse(viewed.stdout).changes).toEqual(JSON.parse(planned.stdout).changes);
  git(work, "checkout", ".");

  const { code, stderr } = await run("convert", ".");
  expect([code, stderr]).toEqual([0, expect.stringMatching(/^base\/draft.yaml still names .*\nConverted 8 files/)]);
  expect(git(work, "grep", "-l", "ironcore.dev")).toBe("base/draft.yaml");
  expect((await run("plan", "-f", "prod")).code).toBe(0);
  const versions = async () => (await fleet.client.list(Machine)).items.map(({ metadata }) => metadata.resourceVersion);
  const before = await versions();
  expect((await fleet.push({})).revision).toBe(git(work, "rev-parse", "HEAD"));
  expect([await fleet.lives(), await versions()]).toEqual([lives, before]);

  const sized = (storage) => ironMachine("loose", { volumes: [templatedVolume("data", { resources: { storage } })] });
  expect((await fleet.server.drover(["apply", "-f", "-"], { input: sized("2Gi") })).code).toBe(0);
  expect((await fleet.server.drover(["apply", "-f", "-"], { input: sized("1Gi") })).stderr).toContain(
    "stdin:14:15: Machine loose: spec.volumes[0].ephemeral.volumeTemplate.spec.resources.storage: cannot shrink",
  );
});

const OTHERS = documents("apiVersion:   apps/v1  # as it is\nkind: Deployment\n", ironcore("Secret", "unused"));
const COMMENTED = `# The shop's front end.

apiVersion: compute.ironcore.dev/v1alpha1
kind: Machine
metadata:
  creationTimestamp: null # exported
  name: web
  labels: { rev: 1.10 }
spec:
  # Sized in March.
  machineClassRef:
    name: small # not smaller
  power: "On"

  volumes:
  - name: root # first
    ephemeral:
      volumeTemplate:
        spec:
          # Room for logs.
          resources:
            storage: 8Gi
  # - name: later
---
${OTHERS}`;

test("comments, line endings and modes stay, and so does every other tool's document", async () => {
  const folder = folderWith({ "a.yaml": COMMENTED.replaceAll("\n", "\r\n") });
  chmodSync(path.join(folder, "a.yaml"), 0o640);
  const out = path.join(scratch(), "native");
  expect((await drover(["convert", folder, "--out", out])).code).toBe(0);
  expect(textOf(folder, "a.yaml")).toContain("machineClassRef");
  expect(statSync(path.join(out, "a.yaml")).mode & 0o777).toBe(0o640);
  expect(textOf(out, "a.yaml").split("\r\n").join("|")).toBe(
    `# The shop's front end.

apiVersion: drover/v1
kind: Machine
# exported
metadata:
  name: web
  labels: { rev: "1.10" }
spec:
  # Sized in March.
  class: small # not smaller
  power: "On"

  volumes:
  - name: root # first
    ephemeral:
      # Room for logs.
      size: 8Gi
  # - name: later
---
${OTHERS}`.replaceAll("\n", "|"),
  );
  expect((await readIn(out)).objects).toEqual((await readIn(folder)).objects);
});

test("nothing is overwritten that could not be had back, or that would change an object", async () => {
  const refusal = async (folder, ...args) => {
    const { code, stderr } = await drover(["convert", ...args], { cwd: folder });
    expect([code, textOf(folder, "base/web.yaml")]).toEqual([1, expect.stringContaining("machineClassRef")]);
    return stderr;
  };
  const off = operations({ group: "compute.ironcore.dev" }, { op: "add", path: "/spec/power", value: "Off" });
  const files = {
    "base/web.yaml": ironMachine("web"),
    "base/kustomization.yaml": "resources: [web.yaml]",
    "prod/kustomization.yaml": kustomization({ resources: ["../base"], patches: [off] }),
  };
  const { work, commit } = makeRepository(scratch());
  expect(await refusal(folderWith(files), ".")).toContain("not in a Git checkout");
  commit(files);
  expect(await refusal(work, "base")).toContain("base/web.yaml:1:1: once converted, Machine web would differ");
  expect(await refusal(work, ".", "--out", folderWith({ "a.txt": "" }))).toContain("is not empty");
  writeFiles(work, { "base/web.yaml": ironMachine("edited") });
  expect(await refusal(work, ".")).toContain("base/web.yaml is not committed as it is");
  writeFiles(work, { "lb.yaml": ironcore("LoadBalancer", "lb") });
  expect(await refusal(work, ".", "--force")).toContain("LoadBalancer is not supported");
});

test("another tool's objects stay as they are in a List, and so do the patches for them", async () => {
  const pool = {
    apiVersion: "cluster.x-k8s.io/v1",
    kind: "MachinePool",
    metadata: { name: "a" },
    spec: { replicas: 3 },
  };
  const patch = operations(
    { group: "cluster.x-k8s.io", kind: "MachinePool" },
    { op: "add", path: "/spec/providerID", value: "a" },
  );
  const files = {
    "list.yaml": stringify({ apiVersion: "v1", kind: "List", items: [pool, parse(ironMachine("web"))] }),
    "kustomization.yaml": kustomization({ resources: ["list.yaml"], patches: [patch] }),
  };
  const folder = folderWith(files);
  expect((await drover(["convert", folder, "--force"])).code).toBe(0);
  for (const [file, text] of Object.entries(files)) expect(textOf(folder, file)).toBe(text);
});
