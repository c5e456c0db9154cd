import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../support/server.js";

test.each([
  ["src/reconcile/a.ts", 'import { b } from "../store/b.ts";', ""],
  ["src/reconcile/a.ts", 'import type { B } from "../drivers/b.ts";', "src/reconcile may not import src/drivers/b.ts"],
  ["src/runtime/a.ts", 'await import("../resources/b.ts");', "src/runtime may not import src/resources/b.ts"],
  ["src/novel/a.ts", "", "its folder has no place"],
])("the import check judges %s with %s", (file, source, fault) => {
  const root = scratch();
  mkdirSync(path.join(root, path.dirname(file)), { recursive: true });
  writeFileSync(path.join(root, file), source);
  const { status, stderr } = spawnSync(process.execPath, ["scripts/check-imports.js", root], { encoding: "utf8" });
  expect([status, stderr]).toEqual([fault ? 1 : 0, expect.stringContaining(fault)]);
});
