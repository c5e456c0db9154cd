// Real git, ssh-keygen and gpg.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { git, makeRepository, writeFiles } from "../support/git.js";
import { machines, startEngine } from "../support/git-engine.js";
import { scratch, startServer } from "../support/server.js";

const home = scratch();
const keyring = path.join(home, "gnupg");
const gpg = (...args) =>
  execFileSync("gpg", ["--homedir", keyring, "--batch", ...args], { encoding: "utf8", stdio: "pipe" });
const publicKeys = {
  ssh: (name) => readFileSync(path.join(home, `${name}.pub`), "utf8"),
  openpgp: (name) => gpg("--armor", "--export", `<${name}@example.com>`),
};

/** The server's user trusts every key here, in all the ways that git knows. */
beforeAll(() => {
  mkdirSync(keyring, { mode: 0o700 });
  for (const name of ["listed", "stranger"]) {
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", path.join(home, name)]);
    gpg("--passphrase", "", "--quick-generate-key", `<${name}@example.com>`, "ed25519");
  }
  writeFileSync(path.join(home, "gpg"), `#!/bin/sh\nexec gpg --homedir '${keyring}' "$@"\n`, { mode: 0o755 });
  writeFiles(home, {
    signers: `* ${publicKeys.ssh("stranger")}`,
    config: `[gpg]\nprogram = ${home}/gpg\n[gpg "ssh"]\nallowedSignersFile = ${home}/signers\n`,
  });
  vi.stubEnv("GNUPGHOME", keyring);
  vi.stubEnv("GIT_CONFIG_GLOBAL", path.join(home, "config"));
});

afterAll(() => execFileSync("gpgconf", ["--homedir", keyring, "--kill", "gpg-agent"]));

function signing(format) {
  const folder = scratch();
  const repository = makeRepository(folder);
  const { work, bare } = repository;
  const as = (name, ...args) => {
    const key = format === "ssh" ? path.join(home, name) : `<${name}@example.com>`;
    git(work, "-c", `gpg.format=${format}`, "-c", `gpg.program=${home}/gpg`, "-c", `user.signingKey=${key}`, ...args);
    git(work, "push", "--force", "--tags", bare, "HEAD");
    return git(work, "rev-parse", "HEAD");
  };
  const pushAs = (name, files) => {
    repository.commit(files);
    return as(name, "commit", "--amend", "--allow-empty", "--no-edit", "--gpg-sign");
  };
  return { ...repository, folder, as, pushAs };
}

const refusal = (revision, cause) => ({ revision, reason: "Refused", errors: [expect.stringContaining(cause)] });

describe.each(["ssh", "openpgp"])("with %s", (format) => {
  test("only commits signed by a listed key apply, whatever else the server's user trusts", async () => {
    const { folder, bare, work, push, pushAs } = signing(format);
    const good = pushAs("listed", { "web.yaml": machines("web-1") });
    const fleet = await startEngine(folder, { url: bare, verify: { keys: [publicKeys[format]("listed")] } });
    expect(fleet.status()).toMatchObject({ revision: good, reason: "Applied" });

    push({ "web.yaml": machines("web-1", "web-2") });
    expect(await fleet.sync()).toMatchObject(refusal(good, "is not signed"));
    // With the user's own settings, git accepts it.
    execFileSync("git", ["verify-commit", pushAs("stranger")], { cwd: bare, stdio: "pipe" });
    expect(await fleet.sync()).toMatchObject(refusal(good, "no valid signature"));

    const altered = git(work, "cat-file", "commit", good).replace(
      /^tree \w+/,
      `tree ${git(work, "rev-parse", "HEAD^{tree}")}`,
    );
    writeFiles(folder, { altered: `${altered}\n` });
    git(
      bare,
      "update-ref",
      "refs/heads/main",
      git(bare, "hash-object", "-w", "-t", "commit", path.join(folder, "altered")),
    );
    expect(await fleet.sync()).toMatchObject(refusal(good, "no valid signature"));
    expect(fleet.machines()).toEqual(["web-1"]);

    const revision = pushAs("listed");
    expect(await fleet.sync()).toMatchObject({ revision, reason: "Applied" });
  });

  test("a tag applies once a listed key has signed it, and only under its own name", async () => {
    const { folder, bare, push, as } = signing(format);
    const revision = push({ "web.yaml": machines("web-1") });
    as("listed", "tag", "v1.0.0");
    const verify = { keys: [publicKeys[format]("listed")], signed: "Tag" };
    const fleet = await startEngine(folder, { url: bare, tagRange: "1.x", verify });
    expect(fleet.status().errors).toEqual([expect.stringContaining("v1.0.0 is not signed")]);
    as("stranger", "tag", "--force", "--sign", "--message", "Release", "v1.0.0");
    expect((await fleet.sync()).errors).toEqual([expect.stringContaining("no valid signature")]);
    as("listed", "tag", "--force", "--sign", "--message", "Release", "v1.0.0");
    expect(await fleet.sync()).toMatchObject({ revision, reason: "Applied" });
    git(bare, "update-ref", "refs/tags/v1.9.0", "refs/tags/v1.0.0");
    expect(await fleet.sync()).toMatchObject(refusal(revision, "another name"));
  });
});

test("serve takes both kinds of key from one file, and keeps them when the flag is forgotten", async () => {
  const { folder, bare, push, pushAs } = signing("openpgp");
  const revision = pushAs("listed", { "web.yaml": machines("web-1") });
  const keys = `\uFEFF# Release keys\n${publicKeys.ssh("listed")}\n${publicKeys.openpgp("listed")}`;
  writeFiles(folder, { keys: keys.replaceAll("\n", "\r\n") });
  const first = await startServer({ args: ["--repo", bare, "--signers", path.join(folder, "keys")] });
  expect((await first.client.sync("default")).status.revision).toBe(revision);
  await first.stop();
  push();
  const second = await startServer({ data: first.data, args: ["--repo", bare] });
  expect((await second.client.sync("default")).status).toMatchObject({
    revision,
    errors: [expect.stringContaining("not signed")],
  });
});
