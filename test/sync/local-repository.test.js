import { renameSync, symlinkSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { git, makeRepository, writeFiles } from "../support/git.js";
import { machines, startEngine } from "../support/git-engine.js";
import { scratch, until } from "../support/server.js";

test.each([
  ["bare", "main", undefined],
  ["bare", "release/2/eu", "release/2/eu"],
  ["bare", "release/2/eu", undefined],
  ["work", "main", undefined],
])("a push to an empty %s repository on %s (named: %s) is noticed without polling", async (which, branch, named) => {
  const folder = scratch();
  const repository = makeRepository(folder, branch);
  const fleet = await startEngine(folder, { url: repository[which], branch: named });
  expect(fleet.status().reason).toBe("Unreadable");
  for (const name of ["a", "b", "c", "d"]) {
    repository.push({ [`${name}.yaml`]: machines(name) });
    await until(() => fleet.machines().includes(name));
    // Packing also removes the folders of a branch with slashes.
    if (name === "b") git(repository[which], "pack-refs", "--all");
  }
  expect(fleet.status().revision).toBe(git(repository.work, "rev-parse", "HEAD"));
});

async function following(urlOf = ({ bare }) => bare) {
  const folder = scratch();
  const repository = makeRepository(folder);
  const first = repository.push({ "a.yaml": machines("a") });
  return { ...repository, folder, first, fleet: await startEngine(folder, { url: urlOf(repository) }) };
}

test("a force-push is followed", async () => {
  const { fleet, work, push } = await following(({ bare }) => `file://${bare}`);
  push({ "b.yaml": machines("b") });
  await fleet.sync();
  git(work, "reset", "--hard", "HEAD~");
  push({ "c.yaml": machines("c") });
  await fleet.sync();
  expect(fleet.machines()).toEqual(["a", "c"]);
});

test("a deleted branch deletes nothing, and no other branch takes its place", async () => {
  const { fleet, bare, work, first, push } = await following();
  git(work, "checkout", "-b", "trial");
  push({ "a.yaml": machines("trial") });
  git(bare, "update-ref", "-d", "refs/heads/main");
  const status = await fleet.sync();
  expect(status).toMatchObject({ reason: "Unreadable", revision: first });
  expect(status.message).toContain("the branch main does not exist");
  git(bare, "update-ref", "refs/heads/main", first);
  await until(() => fleet.status().reason === "Applied");
  expect(fleet.machines()).toEqual(["a"]);
});

test("a bare repository whose HEAD names no branch is followed on the one that was pushed", async () => {
  const folder = scratch();
  const { bare, push } = makeRepository(folder);
  git(bare, "symbolic-ref", "HEAD", "refs/heads/master");
  push({ "a.yaml": machines("a") });
  expect((await startEngine(folder, { url: bare })).machines()).toEqual(["a"]);
});

test("neither uncommitted files nor another branch in a working copy change anything", async () => {
  const { fleet, work, commit, first } = await following(({ work }) => work);
  git(work, "checkout", "-b", "trial");
  commit({ "b.yaml": machines("b") });
  writeFiles(work, { "c.yaml": machines("c") });
  await fleet.restart();
  expect(fleet.status()).toMatchObject({ reason: "Applied", revision: first });
});

test("a replace ref cannot change what a commit holds", async () => {
  const { fleet, work, first, commit } = await following(({ work }) => work);
  git(work, "checkout", "-b", "trial");
  git(work, "replace", first, commit({ "b.yaml": machines("b") }));
  await fleet.restart();
  expect(fleet.machines()).toEqual(["a"]);
});

test("an outage leaves the fleet alone, is recorded once, and ends by itself", async () => {
  const { fleet, bare, first } = await following();
  renameSync(bare, `${bare}.away`);
  await fleet.sync();
  expect(await fleet.sync()).toMatchObject({ reason: "Unreadable", revision: first });
  renameSync(`${bare}.away`, bare);
  await until(() => fleet.status().reason === "Applied");
  expect([fleet.machines(), fleet.events().filter((reason) => reason === "Applied").length]).toEqual([["a"], 2]);
});

test("a location that no flag allows is refused, however it is spelt", async () => {
  const { fleet, folder } = await following();
  const other = makeRepository(scratch());
  other.push({ "b.yaml": machines("b") });
  symlinkSync(other.work, path.join(folder, "link"));
  const paths = [other.work, `${folder}/link`, `${folder}/${path.relative(folder, other.work)}`, `${folder}-sibling`];
  for (const spec of paths.flatMap((each) => [{ url: each }, { url: `file://${each}` }, { folder: each }])) {
    expect((await fleet.follow(spec)).message).toContain("is not among the local paths");
  }
  expect(fleet.machines()).toEqual(["a"]);
});

test("a folder inside a repository is not taken for that repository", async () => {
  const { fleet, work } = await following();
  writeFiles(work, { "inner/b.yaml": machines("b") });
  expect((await fleet.follow({ url: path.join(work, "inner") })).message).toContain("not a git repository");
});
