import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { systemClock } from "../../src/runtime/clock.ts";
import { git, makeRepository, writeFiles } from "../support/git.js";
import { machines, startEngine } from "../support/git-engine.js";
import { makeSshKey, serveHttps, serveSsh } from "../support/git-servers.js";
import { scratch, until } from "../support/server.js";

const account = { username: "deploy", password: `s3cret $HOME "'\\ %s` };
const secret = (stringData) => ({ apiVersion: "drover/v1", kind: "Secret", metadata: { name: "git" }, stringData });

async function following(protocol, clock) {
  const folder = scratch();
  const repository = makeRepository(folder);
  const first = repository.push({ "a.yaml": machines("a") });
  const remote = await (protocol === "https" ? serveHttps(repository.bare, account) : serveSsh(repository.bare));
  const { ca, identity, knownHosts } = remote;
  const values = protocol === "https" ? { ...account, ca } : { identity: identity.trim(), knownHosts };
  const fleet = await startEngine(folder, { url: remote.url, credentials: { secret: "git" } }, clock);
  expect(fleet.status().message).toContain("waiting for Secret default/git");
  await fleet.create(secret(values));
  await until(() => fleet.status().revision === first);
  const signInWith = async (changes) => {
    await fleet.create(secret({ ...values, ...changes }));
    return fleet.sync();
  };
  return { ...repository, folder, first, remote, fleet, signInWith, copies: path.join(fleet.copies, "git") };
}

describe.each(["https", "ssh"])("over %s", (protocol) => {
  test("pushes, a force-push and a deleted branch are followed, and no key stays on disk", async () => {
    const { fleet, bare, work, push, copies } = await following(protocol);
    const second = push({ "b.yaml": machines("b") });
    expect((await fleet.sync()).revision).toBe(second);
    git(work, "reset", "--hard", "HEAD~");
    push({ "c.yaml": machines("c") });
    await fleet.sync();
    expect(readdirSync(copies)).toEqual(["copy.git", "history-sha1.git"]);
    git(bare, "update-ref", "-d", "refs/heads/main");
    expect((await fleet.sync()).message).toContain("the branch main does not exist");
    expect(fleet.machines()).toEqual(["a", "c"]);
  });
});

test.each([
  ["locks left by a crash", { "shallow.lock": "", "refs/drover/fetched.lock": "" }],
  ["lost objects", { objects: null }],
])("a copy with %s is made anew", async (_, damage) => {
  const { fleet, push, copies } = await following("https");
  writeFiles(path.join(copies, "copy.git"), damage);
  const revision = push({ "b.yaml": machines("b") });
  expect(await fleet.sync()).toMatchObject({ reason: "Applied", revision });
});

test("a deleted source's copy is removed", async () => {
  const { fleet, copies } = await following("https");
  await fleet.remove({ kind: "Source", metadata: { name: "git" } });
  await until(() => !existsSync(copies));
});

test("a wrong password or an unknown authority is reported, without a prompt and without the password", async () => {
  const { fleet, signInWith, first } = await following("https");
  const status = await signInWith({ password: "wrong-s3cret" });
  expect(status).toMatchObject({ reason: "Unreadable", revision: first });
  expect(status.message).toContain("Authentication failed");
  expect((await signInWith({ password: undefined })).message).toContain("terminal prompts disabled");
  expect((await signInWith({ ca: undefined })).message).toMatch(/certificate/);
  expect(JSON.stringify([status, fleet.logged])).not.toContain("s3cret");
  expect((await signInWith({ password: `${account.password}\n` })).reason).toBe("Applied");
});

test("the password is in no process's arguments, and does not follow a redirect", async () => {
  const { fleet, remote, bare } = await following("https");
  const elsewhere = await serveHttps(bare, account);
  await fleet.create(secret({ ...account, ca: `${remote.ca}\n${elsewhere.ca}` }));
  let commands = "";
  remote.intercept = (request, response) => {
    commands += execFileSync("ps", ["-A", "-ww", "-o", "args"]);
    response.writeHead(302, { Location: new URL(request.url, elsewhere.url).href }).end();
  };
  expect((await fleet.sync()).message).toContain("terminal prompts disabled");
  expect(elsewhere.authorizations).toEqual([]);
  expect(commands).toContain(remote.url);
  expect(commands).not.toContain(account.password);
});

test("a remote that hangs is given up on, then tried again, and does not hold up a stop", async () => {
  let hurry = false;
  const clock = { ...systemClock, after: (ms, task) => systemClock.after(hurry && ms === 30_000 ? 1000 : ms, task) };
  const { fleet, remote, first } = await following("https", clock);
  hurry = true;
  remote.intercept = () => {};
  expect(await fleet.sync()).toMatchObject({ revision: first, message: expect.stringContaining("no answer for 30 s") });
  hurry = false;
  remote.intercept = undefined;
  await until(() => fleet.status().reason === "Applied");

  const asked = new Promise((resolve) => Object.assign(remote, { intercept: resolve }));
  const syncing = fleet.sync().catch(({ reason }) => reason);
  await asked;
  await fleet.engine.stop();
  expect([await syncing, fleet.status().reason]).toEqual(["ServiceUnavailable", "Applied"]);
}, 25_000);

test("a changed or unknown host key, and a key that the host does not know, are refused", async () => {
  const { folder, remote, signInWith } = await following("ssh");
  const stranger = makeSshKey(path.join(folder, "stranger"));
  for (const knownHosts of [remote.knownHostsFor(stranger), `git.example ${stranger.public}`]) {
    expect((await signInWith({ knownHosts })).message).toContain("Host key verification failed");
  }
  expect((await signInWith({ identity: stranger.secret })).message).toContain("Permission denied");
  expect((await signInWith({ identity: remote.identity.replaceAll("\n", "\r\n") })).reason).toBe("Applied");
});
