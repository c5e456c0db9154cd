import { cpSync, mkdirSync } from "node:fs";
import path from "node:path";
import { beforeAll, beforeEach, expect, test, vi } from "vitest";
import { locate } from "../../src/cli/plan/locate.ts";
import { propose } from "../../src/cli/plan/propose.ts";
import { Source } from "../../src/resources/registry.ts";
import { git, writeFiles } from "../support/git.js";
import { machine, machineClass, manifest, network, pool } from "../support/manifests.js";
import { startFleet } from "../support/plans.js";
import { scratch, startServer } from "../support/server.js";

const base = [machineClass(), machineClass("large", { cpu: 4 }), pool()];
let fleet;
const edit = (files) => writeFiles(path.join(fleet.work, "prod"), files);

beforeAll(async () => {
  const files = {
    "prod/base.yaml": base,
    "prod/web/web.yaml": [machine("web-1"), machine("web-2")],
    "prod/db.yaml": [machine("db-1")],
    "staging/trial.yaml": [machine("trial")],
    ".gitignore": "generated/\n",
  };
  fleet = await startFleet(files, ["--path", "prod"]);
}, 30_000);

beforeEach(() => {
  git(fleet.work, "checkout", "--force", "main");
  git(fleet.work, "clean", "-dffx");
});

test("a clean checkout has no differences, whatever Git ignores in it", async () => {
  edit({ "generated/junk.yaml": "{ not: [yaml" });
  const { code, stdout } = await fleet.run(["-f", "."]);
  expect(stdout).toMatch(
    /^Planned as a commit to Source default, which has \w{12} in force.\n\nNo differences; 6 objects unchanged.\n$/,
  );
  expect(code).toBe(0);
});

test("a plan shows fields, pools and pruning, harm first, and writes nothing", async () => {
  const before = (await fleet.server.client.list(Source)).metadata.resourceVersion;
  edit({
    "web/web.yaml": [machine("web-1", { class: "large" })],
    "new.yaml": [machine("new"), machine("lost", { pool: "nowhere" })],
  });
  const { code, stdout } = await fleet.run(["-f", "prod"]);
  expect(stdout.split("\n").slice(2)).toEqual([
    "- destroy Machine web-2",
    "! restart Machine web-1",
    '    spec.class: "small" -> "large"',
    "? create and wait Machine lost: MachinePool nowhere does not exist",
    "+ create Machine new on pool rack-1",
    "",
    "1 to destroy, 1 to restart, 1 that would wait, 1 to create, 4 unchanged.",
    "",
  ]);
  expect(code).toBe(2);
  expect((await fleet.server.client.list(Source)).metadata.resourceVersion).toBe(before);
});

test("only files that differ are sent", async () => {
  edit({ "db.yaml": [machine("db-1", { power: "Off" })] });
  const { client } = fleet.server;
  const sending = vi.spyOn(client, "planCommit");
  await propose(client, (await locate(client, [fleet.work]))[0]);
  expect(sending.mock.calls.map(([, { changed }]) => changed.map(([name]) => name))).toEqual([["prod/db.yaml"]]);
});

test("one file or subfolder of a source is a commit of that part, and prunes nothing else", async () => {
  edit({ "web/web.yaml": [machine("web-1")], "db.yaml": null });
  for (const part of ["prod/web/web.yaml", "prod/web"]) {
    expect(await fleet.plan(["-f", part])).toMatchObject({
      code: 2,
      does: ["delete web-2"],
      notes: [expect.stringContaining("1 other file")],
    });
  }
});

test("a manifest that moves to another file changes nothing, even if only that file is planned", async () => {
  edit({ "web/web.yaml": [machine("web-1")], "db.yaml": [machine("db-1"), machine("web-2")] });
  expect(await fleet.plan(["-f", "prod/db.yaml"])).toMatchObject({ code: 0, errors: [] });
});

test("a ref is planned as committed, whatever the working files say", async () => {
  git(fleet.work, "checkout", "-b", "topic");
  fleet.commit({ "prod/db.yaml": [machine("db-1", { power: "Off" })] });
  git(fleet.work, "checkout", "main");
  edit({ "web/web.yaml": null });
  expect(await fleet.plan(["--ref", "topic"])).toMatchObject({ code: 2, does: ["update db-1"], causes: ["stop db-1"] });
  expect(await fleet.run(["--ref=--output=x"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is not a commit"),
  });
});

test("a copy of the manifests outside Git stands for the whole source", async () => {
  const copy = scratch();
  cpSync(path.join(fleet.work, "prod"), copy, { recursive: true });
  writeFiles(copy, { "db.yaml": null });
  expect(await fleet.plan(["-f", copy])).toMatchObject({ source: "default", does: ["delete db-1"] });
});

test("a folder that shares no object with the source is planned as the apply that it is meant for", async () => {
  const folder = scratch();
  writeFiles(folder, { "db.yaml": [machineClass("extra")] });
  expect(await fleet.plan(["-f", folder])).toMatchObject({ code: 2, does: ["create extra"] });
  expect((await fleet.plan(["-f", folder, "--source", "default"])).does).toContain("delete db-1");
  await fleet.server.drover(["apply", "-f", folder]);
  expect(await fleet.plan(["-f", folder])).toMatchObject({ code: 0, does: [] });
});

test("a loose file with a source's object shows the change; as an apply it is refused", async () => {
  const input = JSON.stringify(machine("db-1", { class: "large" }));
  expect(await fleet.plan(["-f", "-"], { input })).toMatchObject({
    code: 2,
    source: "default",
    causes: ["restart db-1"],
  });
  expect(await fleet.plan(["-f", "-", "--no-source"], { input })).toMatchObject({
    code: 1,
    errors: [expect.stringMatching(/^stdin:1:1: Machine db-1 is owned by Source default \(prod\/db.yaml\)/)],
  });
});

test("what the source would not read is planned as an apply, and says so", async () => {
  edit({ "generated/trial.yaml": [machine("trial")] });
  for (const part of ["staging", "prod/generated/trial.yaml"]) {
    expect(await fleet.plan(["-f", part])).toMatchObject({
      does: ["create trial"],
      basis: expect.stringContaining("as drover apply would"),
    });
  }
});

test("a repository within the checkout is refused as the submodule that it would become", async () => {
  const inner = path.join(fleet.work, "prod/vendor");
  mkdirSync(inner);
  git(inner, "init");
  expect(await fleet.plan()).toMatchObject({
    code: 1,
    errors: [expect.stringMatching(/^prod\/vendor:1:1: is a submodule/)],
  });
});

test("a sparse checkout is not taken for a removal", async () => {
  git(fleet.work, "sparse-checkout", "set", "prod/other");
  const result = await fleet.run(["-f", "."]);
  git(fleet.work, "sparse-checkout", "disable");
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("sparse") });
});

test.each([
  [
    "a misspelt field",
    { "prod/db.yaml": "apiVersion: drover/v1\nkind: Machine\nmetadata: {name: db-1}\nspec: {clas: small}\n" },
  ],
  ["a duplicate of an unchanged file's object", { "prod/again.yaml": [machine("web-1")] }],
  ["another owner's object", { "prod/theirs.yaml": [machineClass("theirs")] }],
  ["an empty source", { prod: null, "prod/README": "" }],
])("a plan and a sync agree on %s", async (_, files) => {
  await fleet.server.client.apply([machineClass("theirs")]);
  git(fleet.work, "checkout", "--detach");
  fleet.commit(files);
  const { code, errors, held } = await fleet.plan();
  git(fleet.work, "push", "--force", fleet.bare, "HEAD:main");
  const { status } = await fleet.settle();
  expect({ errors, held }).toEqual({ errors: status.errors ?? [], held: status.hold?.reasons ?? [] });
  expect(errors.length + held.length).toBeGreaterThan(0);
  expect(code).toBe(status.errors ? 1 : 2);
});

test("a plan knows the source's confinement, its freeze and its suspension", async () => {
  const setSpec = (spec) => fleet.server.client.patch(Source, { name: "default" }, { spec }, { force: true });
  fleet.push();
  await fleet.settle();
  await fleet.server.drover(["suspend", "source", "default"]);
  await setSpec({ kinds: ["Machine", "MachineClass", "MachinePool"], freezes: [{ until: "2999-01-01T00:00:00Z" }] });
  edit({ "new.yaml": [network()] });
  expect(await fleet.plan()).toMatchObject({
    code: 1,
    errors: [expect.stringMatching(/^prod\/new.yaml:2:.*confined/)],
  });
  edit({ "new.yaml": [machine("new")] });
  expect(await fleet.plan()).toMatchObject({
    does: ["create new"],
    held: [expect.stringContaining("frozen")],
    notes: [expect.stringContaining("suspended")],
  });
});

test("of several sources in one repository, the one that reads the path is planned", async () => {
  await fleet.server.client.apply([manifest("Source", "staging", { url: fleet.bare, path: "./staging/" })]);
  await fleet.server.client.sync("staging");
  writeFiles(fleet.work, { "staging/trial.yaml": [machine("trial"), machine("second")] });
  for (const words of [
    ["-f", "staging"],
    ["-f", ".", "--source", "staging"],
  ])
    expect(await fleet.plan(words)).toMatchObject({ source: "staging", does: ["create second"] });
  expect(await fleet.plan()).toMatchObject({
    source: "default",
    notes: expect.arrayContaining([expect.stringContaining("--source staging")]),
  });
  writeFiles(fleet.work, { "staging/pool.yaml": [pool("untrusted")] });
  expect((await fleet.plan(["-f", "staging"])).errors).toEqual([expect.stringContaining("trusted source")]);
});

test("a followed folder is planned against, and a server without a source plans an apply", async () => {
  const [followed, copy] = [scratch(), scratch()];
  writeFiles(followed, { "base.yaml": base, "db.yaml": [machine("db-1")] });
  writeFiles(copy, { "base.yaml": base });
  const [following, plain] = await Promise.all([startServer({ args: ["--dir", followed] }), startServer()]);
  await following.client.sync("default");
  expect((await following.drover(["plan", "-f", followed])).code).toBe(0);
  expect((await following.drover(["plan", "-f", copy])).stdout).toContain("- destroy Machine db-1");
  expect(await plain.drover(["plan", "-f", followed])).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/as drover apply would.*\+ create Machine db-1 on pool rack-1/s),
  });
});
