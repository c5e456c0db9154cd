// Each refusal comes from the real program, which has a small heap and is ended if it takes long.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll, expect, test } from "vitest";
import { findFiles } from "../../src/manifests/find-files.ts";
import { MIB } from "../../src/resources/quantity.ts";
import { writeFiles } from "../support/git.js";

const DROVER = path.join(import.meta.dirname, "../../bin/drover.js");
const CAPS = { heap: "--max-old-space-size=192", timeout: 25_000 };
const base = mkdtempSync(path.join(tmpdir(), "drover-limits-"));
afterAll(() => rmSync(base, { recursive: true }));

/** A number stands for a file of that many zero bytes, which takes no room on disk. */
function validate(contents) {
  const folder = mkdtempSync(path.join(base, "case-"));
  for (const [index, content] of contents.entries()) {
    writeFiles(folder, { [`${index}.yaml`]: typeof content === "number" ? "" : content });
    if (typeof content === "number") truncateSync(path.join(folder, `${index}.yaml`), content);
  }
  const options = { cwd: folder, timeout: CAPS.timeout, env: { HOME: folder } };
  return new Promise((resolve) =>
    execFile(process.execPath, [CAPS.heap, DROVER, "validate", "-f", "."], options, (error, _, stderr) =>
      resolve({ code: error?.code, stderr }),
    ),
  );
}

const repeated = (count, line) => Array.from({ length: count }, (_, index) => line(index));
const laughs = `a0: &a0 x\n${repeated(40, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`).join("")}`;
const aliased = `a: &a ${"x".repeat(60_000)}\nb: [${"*a,".repeat(190)}]\n`;
const doubling = Object.fromEntries(repeated(40, (n) => [`a${n + 1}`, `\${local.a${n}}\${local.a${n}}`]));
const references = JSON.stringify({
  locals: { a0: "x", ...doubling },
  resource: { drover_machine: { web: { name: "web", class: "small", user_data: `\${local.a${40}}` } } },
});

test.each([
  ["a huge file", () => [2 ** 40], "0.yaml:1:1: is larger than 64 MiB"],
  ["large files together", () => repeated(200, () => 60 * MIB), "over 512 MiB to read at once"],
  ["a huge document", () => [`a: ${"b".repeat(17 * MIB)}`], "0.yaml:1:1: the document is larger than 16 MiB"],
  ["a flood of documents", () => ["---\n".repeat(4_000_000)], "over 1000000 documents"],
  ["a flood of items", () => [`[${"a,".repeat(7 * MIB)}]`], "over 2000000 commas"],
  ["a flood of lines under a tag", () => [`!a b${"\n#".repeat(7 * MIB)}`], "over 5000000 tokens"],
  ["deep nesting", () => ["- ".repeat(MIB)], "nested more than 100"],
  ["multiplying aliases", () => [laughs], "aliases expand it past"],
  ["aliases across documents", () => [repeated(500, () => aliased).join("---\n")], "expand what is read past 512 MiB"],
  ["multiplying references", () => [references], "references expand it past"],
])("%s: the refusal names the limit, within little time and memory", async (_, contents, cause) => {
  expect(await validate(contents())).toEqual({ code: 1, stderr: expect.stringContaining(cause) });
});

test("a search ends at a million files", async () => {
  const listing = (folder, type) =>
    new Map(repeated(1000, (index) => [`${index}.yaml`, { path: `${folder && `${folder}/`}${index}.yaml`, type }]));
  const endless = { list: async (folder) => listing(folder, folder.includes("/") ? "file" : "folder") };
  expect(await findFiles(endless, "")).toMatchObject({
    files: [],
    errors: [".:1:1: holds over 1000000 manifest files"],
  });
});
