// sync and approve, against the real server and a real repository. Each test goes on from the one before.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { DROVER, scratch, startServer } from "../support/server.js";

let server;
let repository;
const run = (line, ...more) => server.drover([...line.split(" "), ...more]);

function git(...args) {
  const settings = ["user.name=test", "user.email=test@localhost", "commit.gpgSign=false"].flatMap((each) => [
    "-c",
    each,
  ]);
  return execFileSync("git", [...settings, ...args], { cwd: repository, encoding: "utf8", stdio: "pipe" }).trim();
}

function commit() {
  git("add", "--all");
  git("commit", "--message=Change");
  return git("rev-parse", "HEAD");
}

beforeAll(async () => {
  repository = scratch();
  git("init");
  execFileSync(process.execPath, [DROVER, "init", "simulated", repository]);
  commit();
  server = await startServer({ args: ["--repo", repository] });
});

test("what init writes syncs from the repository's root", async () => {
  const revision = git("rev-parse", "HEAD").slice(0, 12);
  expect(await run("sync")).toMatchObject({ code: 0, stdout: `Source default is at ${revision}, with 7 objects\n` });
  expect((await run("wait machines web-1 db-1 --for state=Running")).code).toBe(0);
  expect((await run("describe vm web-1")).stdout).toMatch(/Owner: +Source default, in machines.yaml/);
});

test("a Source's objects are not deleted or applied over", async () => {
  const refused = { code: 1, stderr: expect.stringContaining("Source default") };
  expect(await run("delete vm web-1")).toMatchObject(refused);
  const copy = path.join(scratch(), "machines.yaml");
  fs.writeFileSync(copy, fs.readFileSync(path.join(repository, "machines.yaml"), "utf8").replace("app: web", "app: x"));
  expect(await run("apply -f", copy)).toMatchObject(refused);
});

test("sync fails with file, line and cause when a commit is refused", async () => {
  fs.writeFileSync(path.join(repository, "bad.yaml"), "apiVersion: drover/v1\nkind: Machin\nmetadata: { name: a }\n");
  commit();
  expect(await run("sync")).toMatchObject({ code: 1, stderr: expect.stringMatching(/^bad.yaml:2:\d+: .*Machin/) });
  expect(await run("approve")).toMatchObject({ code: 1, stderr: "error: no commit waits for approval\n" });
});

test("a held commit fails sync, and goes ahead only when that commit is approved", async () => {
  const earlier = git("rev-parse", "HEAD");
  git("rm", "bad.yaml", "machines.yaml", "infrastructure.yaml");
  const held = commit();
  expect(await run("sync")).toMatchObject({ code: 1, stderr: expect.stringContaining("drover approve default") });
  expect(await run("approve --revision", earlier)).toMatchObject({ code: 1, stdout: "" });
  expect((await run("wait vm web-1 --timeout 0")).code).toBe(0);
  expect(await run("approve --revision", held.slice(0, 7))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("web-1"),
  });
  expect((await run("wait machines --all --for delete")).code).toBe(0);
});
