import { symlinkSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Git } from "../../sync/git/git.ts";
import { git, makeRepository } from "../support/git.js";
import { machines, startEngine } from "../support/git-engine.js";
import { scratch, until } from "../support/server.js";

async function following(files, spec = {}) {
  const folder = scratch();
  const repository = makeRepository(folder);
  const first = repository.push(files);
  const fleet = await startEngine(folder, { url: repository.bare, ...spec });
  const push = (changes) => {
    repository.push(changes);
    return fleet.sync();
  };
  return { ...repository, first, fleet, push };
}

const names = (count) => Array.from({ length: count }, (_, n) => `m${n}`);

test("a commit creates, changes and prunes, and its revision is stored in the same write", async () => {
  const { fleet, first, push } = await following({
    "a.yaml": machines("a", "b"),
    "c.yaml": machines("c"),
    "x.json": "{}",
  });
  expect(fleet.status()).toMatchObject({ reason: "Applied", revision: first, objects: 3, skipped: 1 });
  const writes = fleet.recordWrites();
  const status = await push({ "a.yaml": machines("a", "d"), "x.json": null });
  expect(fleet.machines()).toEqual(["a", "c", "d"]);
  expect(status).toMatchObject({ reason: "Applied", attemptedRevision: status.revision, objects: 3, skipped: 0 });
  expect(writes[0]).toEqual(expect.arrayContaining(["Machine default/b", "Machine default/d", "Source git"]));
  expect(fleet.events()).toEqual(["Applied", "Applied"]);
});

test("only the documents that changed are declared again", async () => {
  const { fleet, push } = await following({ "a.yaml": machines(...names(50)), "b.yaml": machines("b") });
  await push({ "a.yaml": machines("new", ...names(50)) });
  expect(fleet.declared.at(-1)).toEqual(["new"]);
});

test("an edited file is read by one git process, since starting one holds up a large server", async () => {
  const { push } = await following({ "a.yaml": machines("a") });
  const catFile = vi.spyOn(Git.prototype, "catFile");
  onTestFinished(() => catFile.mockRestore());
  await push({ "a.yaml": machines("a", "b") });
  expect(catFile.mock.calls.filter(([[mode]]) => mode === "--batch")).toHaveLength(1);
});

test("moving a manifest to another file changes nothing", async () => {
  const { fleet, push } = await following({ "a.yaml": machines("a", "b") });
  const writes = fleet.recordWrites();
  await push({ "a.yaml": null, "deep/b.yaml": machines("b"), "c.json": JSON.stringify(machines("a")[0], null, 2) });
  expect(writes.flat().filter((write) => write.startsWith("Machine"))).toEqual([]);
  await push({ "deep/b.yaml": null });
  expect(fleet.machines()).toEqual(["a"]);
});

test("an unchanged look and a restart declare and write nothing, and pruning still works afterwards", async () => {
  const { fleet, push } = await following({ "a.yaml": machines("a", "b") });
  const { revision } = fleet.store.durable;
  await fleet.sync();
  await fleet.restart();
  expect([fleet.store.durable.revision, fleet.declared.length]).toEqual([revision, 1]);
  await push({ "a.yaml": machines("a") });
  expect(fleet.machines()).toEqual(["a"]);
});

test("a bad commit changes nothing and says where; its fix brings the good parts too", async () => {
  const { fleet, first, push } = await following({ "a.yaml": machines("a") });
  const bad = "apiVersion: drover/v1\nkind: Machine\nmetadata: { name: c }\nspec:\n  class: x\n  powr: On\n";
  const status = await push({ "a.yaml": machines("b"), "c.yaml": bad });
  expect(status).toMatchObject({ reason: "Refused", revision: first });
  expect(status.attemptedRevision).not.toBe(first);
  expect(status.message).toContain('c.yaml:6:3: Machine c: spec.powr: unknown field "powr"');
  expect(fleet.machines()).toEqual(["a"]);
  const writes = fleet.recordWrites();
  await fleet.sync();
  expect(writes).toEqual([]);
  expect((await push({ "c.yaml": null })).errors).toBeUndefined();
  expect([fleet.machines(), fleet.events()]).toEqual([["b"], ["Applied", "Refused", "Applied"]]);
});

test.each([
  ["an unchanged file", { "b.yaml": machines("a") }, "b.yaml:2:1"],
  ["its own file", { "a.yaml": machines("a", "a") }, "a.yaml:4:1"],
])("a duplicate of an object in %s names both places", async (_, files, place) => {
  const { push } = await following({ "a.yaml": machines("a") });
  expect((await push(files)).errors).toEqual([`${place}: Machine a: duplicate; also declared at a.yaml:2:1`]);
});

test("a commit refused for another owner gives the line, and applies by itself once the owner lets go", async () => {
  const { fleet, push } = await following({ "a.yaml": machines("a") }, { interval: "100ms" });
  await fleet.create(machines("taken")[0]);
  const { errors } = await push({ "a.yaml": machines("a", "taken") });
  expect(errors).toEqual([expect.stringMatching(/^a.yaml:4:\d+: Machine taken: .*the API/)]);
  await fleet.remove(machines("taken")[0]);
  await until(() => fleet.status().objects === 2);
});

test("an untrusted source may not declare a pool, until it is trusted", async () => {
  const pool = { apiVersion: "drover/v1", kind: "MachinePool", metadata: { name: "p" }, spec: { driver: "simulated" } };
  const { fleet, bare } = await following({ "p.yaml": [pool] });
  expect(fleet.status().errors).toEqual([expect.stringMatching(/^p.yaml:2:\d+: MachinePool p: .*trusted/)]);
  expect(await fleet.follow({ url: bare, trusted: true })).toMatchObject({ reason: "Applied", objects: 1 });
});

test("a destructive commit waits, and an approval covers that commit alone", async () => {
  const { fleet, first, push } = await following({ "a.yaml": machines(...names(12)), "b.yaml": machines("b") });
  const { hold, ...status } = await push({ "a.yaml": null });
  expect(status).toMatchObject({ reason: "Held", revision: first });
  const later = await push({ "c.yaml": machines("c") });
  await expect(fleet.approve(hold.digest)).rejects.toMatchObject({ reason: "Conflict" });
  await fleet.restart();
  expect(fleet.machines()).toHaveLength(13);
  await fleet.approve(later.hold.digest);
  expect([fleet.machines(), fleet.status().hold]).toEqual([["b", "c"], undefined]);
  await expect(fleet.approve(later.hold.digest)).rejects.toMatchObject({ reason: "Conflict" });
});

test("a path that has gone refuses the commit, and is not taken for an empty one", async () => {
  const { fleet, push } = await following({ "fleet/a.yaml": machines("a"), "other.yaml": "{" }, { path: "fleet" });
  expect((await push({ fleet: null })).message).toContain("fleet:1:1: the path leads to nothing in the repository");
  expect(fleet.machines()).toEqual(["a"]);
});

test("links are followed inside the repository, and one that leads out refuses the commit", async () => {
  const { fleet, work, push } = await following({ "fleet/a.yaml": machines("a") }, { path: "fleet" });
  symlinkSync("../shared", path.join(work, "fleet/shared"));
  await push({ "shared/b.yaml": machines("b") });
  await push({ "shared/b.yaml": machines("c") });
  expect(fleet.machines()).toEqual(["a", "c"]);
  symlinkSync("../../outside.yaml", path.join(work, "fleet/out.yaml"));
  expect((await push()).message).toContain("fleet/out.yaml:1:1: the symbolic link leads out of the repository");
});

test("a submodule refuses the commit unless it is ignored", async () => {
  const { work, push } = await following({ "a.yaml": machines("a") });
  git(work, "clone", ".", "vendor");
  expect((await push()).message).toContain("vendor:1:1: is a submodule");
  expect((await push({ ".droverignore": "vendor/" })).reason).toBe("Applied");
});

test("a file past the size limit is named, along with the other errors", async () => {
  const { push } = await following({ "a.yaml": machines("a") });
  const { errors } = await push({ "big.json": Buffer.alloc(65 * 2 ** 20, " "), "c.yaml": "{" });
  expect(errors).toEqual([expect.stringMatching(/^big.json:1:1: is larger/), expect.stringMatching(/^c.yaml:1:/)]);
});

test("syncing a source that does not exist is an error", async () => {
  const { fleet } = await following({});
  await expect(fleet.engine.syncNow("other")).rejects.toMatchObject({ reason: "NotFound" });
});
