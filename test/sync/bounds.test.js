import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import net from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { systemClock } from "../../src/runtime/clock.ts";
import { CommitTree } from "../../sync/git/commit-tree.ts";
import { Git } from "../../sync/git/git.ts";
import { GitOrigin } from "../../sync/git/git-origin.ts";
import { MOST_FETCHES_KEPT } from "../../sync/git/remote-repository.ts";
import { git, makeRepository } from "../support/git.js";

const options = { clock: systemClock, signal: new AbortController().signal };

function repository() {
  const folder = mkdtempSync(path.join(tmpdir(), "drover-bounds-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const made = makeRepository(folder);
  const store = (input, ...args) => execFileSync("git", args, { cwd: made.bare, input, encoding: "utf8" }).trim();
  const treeOf = (count, entry, suffix) =>
    store(Array.from({ length: count }, (_, index) => `${entry}\t${index}${suffix}\n`).join(""), "mktree");
  const open = (tree) =>
    CommitTree.open(new Git(made.bare, options), systemClock, git(made.bare, "commit-tree", "-m", "all", tree));
  return { ...made, folder, treeOf, open, blobOf: (content) => store(content, "hash-object", "-w", "--stdin") };
}

test("a few objects that stand for a billion files are refused", async () => {
  const { treeOf, blobOf, open } = repository();
  let tree = treeOf(1000, `100644 blob ${blobOf("")}`, ".yaml");
  for (let level = 0; level < 2; level++) tree = treeOf(1000, `040000 tree ${tree}`, "x".repeat(200));
  await expect(open(tree)).rejects.toThrow("the commit has over 1000000 files, or their list is over 128 MiB");
});

test("a commit that changes gigabytes is refused without reading them", async () => {
  const { treeOf, blobOf, open } = repository();
  const files = (await open(treeOf(5000, `100644 blob ${blobOf("#".repeat(2 ** 22))}`, ".yaml"))).filesAt("");
  await expect(files.read([...(await files.list()).digests.keys()])).rejects.toThrow("over 512 MiB to read at once");
});

test("a link with an enormous target is an error", async () => {
  const { treeOf, blobOf, open } = repository();
  const tree = await open(treeOf(1, `120000 blob ${blobOf("./".repeat(2 ** 20))}`, ".yaml"));
  expect((await tree.filesAt("").list()).errors).toEqual([expect.stringContaining("a target of over 4096 characters")]);
});

test("the copy of a remote drops the commits that it has passed", async () => {
  const { folder, bare, push } = repository();
  const daemon = ["daemon", "--inetd", "--export-all", "--log-destination=none", `--base-path=${bare}`];
  const server = net.createServer({ pauseOnConnect: true }, (socket) =>
    spawn("git", daemon, { stdio: [socket, socket, "ignore"] }).on("exit", () => socket.destroy()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `git://127.0.0.1:${server.address().port}/`;
  const origin = new GitOrigin(url, "main", { ...options, subfolder: "", workFolder: folder, credentials() {} });
  for (let round = 0; round < MOST_FETCHES_KEPT + 3; round++) {
    push({ "a.yaml": `${round}` });
    expect(String(await (await origin.look({})).read(["a.yaml"]))).toBe(`${round}`);
  }
  const copy = path.join(folder, "copy.git");
  expect(git(copy, "cat-file", "--batch-all-objects", "--batch-check").match(/ blob /g).length).toBeLessThan(5);
  expect(readdirSync(path.join(copy, "objects")).sort()).toEqual(["info", "pack"]);
});
