// A real server with running (simulated) machines, and a remote repository that misbehaves.
import { rmSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { git, makeRepository, writeFiles } from "../support/git.js";
import { machines } from "../support/git-engine.js";
import { BASE, GitFleet } from "../support/git-fleet.js";
import { serveHttps } from "../support/git-servers.js";
import { manifest } from "../support/manifests.js";
import { scratch } from "../support/server.js";

const account = { username: "deploy", password: "s3cret" };

async function following() {
  const fleet = new GitFleet();
  fleet.repository = makeRepository(scratch());
  const first = fleet.repository.push({ ...BASE, "a.yaml": machines("a") });
  const remote = await serveHttps(fleet.repository.bare, account);
  await fleet.start(["--repo", remote.url, "--credentials", "ops/git", "--interval", "1h"]);
  await fleet.client.apply([
    manifest("Secret", "git", { stringData: { ...account, ca: remote.ca } }, { namespace: "ops" }),
  ]);
  await fleet.running("a");
  return { fleet, remote, first, copies: path.join(fleet.server.data, "sources/default"), ...fleet.repository };
}

test("no machine is harmed by an outage, a hang, a crash in it, stale locks or a deleted branch", async () => {
  const { fleet, remote, copies, bare } = await following();
  const lives = await fleet.lives();
  remote.intercept = (_, response) => response.writeHead(503).end();
  expect((await fleet.sync()).reason).toBe("Unreadable");
  const [, hung] = await new Promise((resolve) => Object.assign(remote, { intercept: (...call) => resolve(call) }));
  expect(await fleet.lives()).toEqual(lives);
  await fleet.server.kill();
  hung.destroy();
  remote.intercept = undefined;
  writeFiles(path.join(copies, "copy.git"), { "shallow.lock": "", "refs/drover/fetched.lock": "" });
  await fleet.start();
  expect((await fleet.push({ "README.md": "" })).reason).toBe("Applied");
  git(bare, "update-ref", "-d", "refs/heads/main");
  expect((await fleet.sync()).reason).toBe("Unreadable");
  expect(await fleet.lives()).toEqual(lives);
});

test("a rollback needs neither the remote nor the fetched copy, and without the archive it fetches the commit", async () => {
  const { fleet, remote, first, copies } = await following();
  const { revision: second } = await fleet.push({ "b.yaml": machines("b") });
  await fleet.push({ "c.yaml": machines("c") });
  remote.intercept = () => {};
  rmSync(path.join(copies, "copy.git"), { recursive: true });
  expect((await fleet.client.rollback("default")).status.revision).toBe(second);
  remote.intercept = undefined;
  rmSync(copies, { recursive: true });
  expect((await fleet.client.rollback("default")).status.revision).toBe(first);
  await fleet.running("a");
});
