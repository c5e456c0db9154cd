import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import fc from "fast-check";
import { afterAll, expect } from "vitest";
import { systemClock } from "../../src/runtime/clock.ts";
import { CommitTree } from "../../sync/git/commit-tree.ts";
import { Git } from "../../sync/git/git.ts";
import { changedEntries, listedEntries, splitBatch } from "../../sync/git/output.ts";
import { HEADS, refsIn } from "../../sync/git/repository.ts";
import { factsIn } from "../../sync/history/commit-facts.ts";
import { bytes, damaged, fuzz } from "../support/fuzz.js";
import { git } from "../support/git.js";

const HASH = "a1".repeat(20);
const names = fc.array(fc.string({ unit: fc.constantFrom(..."a/\n\t :é1"), minLength: 1 }));
const piece = fc.constantFrom(..."\0\t\n :a1");

const FORMATS = [
  ["ls-tree", listedEntries, (name) => `100644 blob ${HASH}\t${name}\0`],
  ["diff-tree", changedEntries, (name) => `:100644 100755 ${HASH} ${HASH} M\0${name}\0`],
];
for (const [command, read, record] of FORMATS) {
  const print = (all) => all.map(record).join("");
  fuzz(`any name comes back from ${command}`, 200, [names], (all) =>
    expect(Array.from(read(print(all)), ({ entry }) => entry)).toEqual(
      all.map((path) => ({ path, type: "file", hash: HASH })),
    ),
  );
  fuzz(
    `no record of damaged output from ${command} is passed over`,
    300,
    [damaged(names.map(print), piece)],
    (output) => {
      let count;
      try {
        count = [...read(output)].length;
      } catch (error) {
        return expect(error.message).toBe("git's list of files cannot be read");
      }
      expect(count * (record("").split("\0").length - 1)).toBe(output.split("\0").length - 1);
    },
  );
}

const batchOf = (blobs) =>
  Buffer.concat(
    blobs.flatMap((blob) => [`${HASH} blob ${blob.length}\n`, blob, "\n"].map((part) => Buffer.from(part))),
  );
fuzz(
  "blobs come back from a batch, and a batch that is cut off is refused",
  300,
  [fc.array(bytes(), { minLength: 1 }), fc.nat()],
  (blobs, cut) => {
    const batch = batchOf(blobs);
    expect(
      splitBatch(
        batch,
        blobs.map(() => "blob"),
      ),
    ).toEqual(blobs);
    expect(() =>
      splitBatch(
        batch.subarray(0, cut % batch.length),
        blobs.map(() => "blob"),
      ),
    ).toThrow("lacks the object");
  },
);

const COMMIT = `tree ${HASH}\nauthor A <a@example.com> 1 +0000\ncommitter A <a@example.com> 1700000000 +0000\n\nSubject\n`;
fuzz(
  "any commit gives short, printable facts",
  300,
  [damaged(fc.constant(COMMIT), fc.oneof(piece, fc.string({ unit: "binary" })))],
  async (text) => {
    const { author, subject } = factsIn(Buffer.from(text));
    expect(author + subject).toMatch(/^\P{Cc}{0,400}$/u);
  },
);

fuzz("branches come back from a listing", 200, [fc.uniqueArray(fc.stringMatching(/^[a-z/é.]+$/))], (branches) => {
  const listing = branches.map((branch) => `${HASH}\t${HEADS}${branch}\t \n${HASH}\trefs/x/${HEADS}b\n`).join("");
  expect([...refsIn(listing, HEADS).keys()]).toEqual(branches);
});

const bare = mkdtempSync(path.join(tmpdir(), "drover-fuzz-"));
git(bare, "init", "--bare");
afterAll(() => rmSync(bare, { recursive: true }));

const step = fc.constantFrom("a", "b.yaml", "c.yaml", "d.ymal", ".droverignore");
const place = fc.array(step, { minLength: 1, maxLength: 3 }).map((steps) => steps.join("/"));
const edit = fc.oneof(
  {
    weight: 8,
    arbitrary: fc
      .tuple(place, fc.constantFrom("a", "b.yaml", "drover/v1"), fc.constantFrom(100644, 100644, 100755, 120000))
      .map(([file, text, mode]) => `M ${mode} inline ${file}\ndata ${text.length}\n${text}\n`),
  },
  { weight: 3, arbitrary: place.map((file) => `D ${file}\n`) },
  place.map((file) => `M 160000 ${HASH} ${file}\n`),
);
const history = fc.array(fc.array(edit, { maxLength: 6 }), { minLength: 4, maxLength: 4 });

fuzz(
  "a tree that is derived from the commit before equals one that real git lists afresh",
  6,
  [history],
  async (commits) => {
    const start = (edits, index) =>
      `commit refs/heads/main\nmark :${index + 1}\ncommitter a <a@example.com> 1 +0000\ndata 0\n${edits.join("")}\nget-mark :${index + 1}\n`;
    const input = `reset refs/heads/main\n${commits.map(start).join("")}`;
    const hashes = execFileSync("git", ["fast-import", "--quiet", "--force"], { cwd: bare, input, encoding: "utf8" });
    const repository = new Git(bare, { clock: systemClock, signal: new AbortController().signal });
    const contentsOf = async (tree, folder = "") => {
      const entries = [...(await tree.list(folder)).values()];
      const below = await Promise.all(
        entries.map(({ type, path }) => (type === "folder" ? contentsOf(tree, path) : {})),
      );
      return Object.assign(Object.fromEntries(entries.map((entry) => [entry.path, entry])), ...below);
    };
    const viewOf = async (tree) => {
      const { digests, errors } = await tree.filesAt("").list();
      return { contents: await contentsOf(tree), digests, faulty: errors.length > 0 };
    };
    let earlier;
    for (const hash of hashes.trim().split("\n")) {
      const before = earlier && (await contentsOf(earlier));
      const derived = await CommitTree.open(repository, systemClock, hash, earlier);
      expect(await viewOf(derived)).toEqual(await viewOf(await CommitTree.open(repository, systemClock, hash)));
      expect(earlier && (await contentsOf(earlier))).toEqual(before);
      earlier = derived;
    }
  },
);
