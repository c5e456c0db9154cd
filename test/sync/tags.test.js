import { expect, test } from "vitest";
import { git, makeRepository } from "../support/git.js";
import { machines, startEngine } from "../support/git-engine.js";
import { manifest } from "../support/manifests.js";
import { scratch, until } from "../support/server.js";

function releases() {
  const folder = scratch();
  const { bare, work, commit } = makeRepository(folder);
  const release = (tag, ...options) => {
    const revision = commit({ "web.yaml": machines("web-1") });
    git(work, "tag", "--force", ...options, tag);
    git(work, "push", "--force", bare, "HEAD", tag);
    return revision;
  };
  return { folder, bare, release };
}

test("a source follows the highest release in its range, and notices a new one at once", async () => {
  const { folder, bare, release } = releases();
  const highest = release("v1.10.0", "--message", "Release");
  for (const tag of ["v1.9.0", "v2.0.0", "v1.11.0-rc.1", "nightly"]) release(tag);
  const fleet = await startEngine(folder, { url: bare, tagRange: "^1.2" });
  expect(fleet.status()).toMatchObject({ revision: highest, tag: "v1.10.0", reason: "Applied" });
  const next = release("1.12.0");
  await until(() => fleet.status().revision === next);
});

test("a source follows a tag that moves, and deletes nothing when it goes", async () => {
  const { folder, bare, release } = releases();
  release("stable");
  const fleet = await startEngine(folder, { url: bare, tag: "stable" });
  const revision = release("stable");
  release("later");
  expect(await fleet.sync()).toMatchObject({ revision });
  git(bare, "tag", "--delete", "stable");
  expect(await fleet.sync()).toMatchObject({
    revision,
    reason: "Unreadable",
    message: expect.stringContaining("the tag stable does not exist"),
  });
  expect(fleet.machines()).toEqual(["web-1"]);
});

test.each([
  [{ branch: "main", tag: "v1" }, "together with branch"],
  [{ tagRange: "latest" }, "range of versions"],
  [{ verify: { keys: ["ssh-ed25519 AAAAC3"], signed: "Tag" } }, "only with tag"],
  [{ verify: { keys: ["-----BEGIN OPENSSH PRIVATE KEY-----"] } }, "one SSH public key"],
])("%j is refused", (spec, cause) => {
  expect(() => manifest("Source", "a", { url: "/srv/fleet", ...spec })).toThrow(cause);
});
