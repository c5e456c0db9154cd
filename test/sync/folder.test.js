import { renameSync, rmSync, symlinkSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { writeFiles } from "../support/git.js";
import { machines, startEngine } from "../support/git-engine.js";
import { scratch, until } from "../support/server.js";

async function following(files) {
  const parent = scratch();
  const folder = path.join(parent, "fleet");
  writeFiles(folder, files);
  const fleet = await startEngine(parent, { folder });
  const becomes = (...names) => until(() => fleet.machines().join() === names.join());
  return { parent, folder, fleet, becomes };
}

test("new, edited and removed files are noticed without polling, in new subfolders too", async () => {
  const { folder, becomes } = await following({ "a.yaml": machines("a") });
  writeFiles(folder, { "x/y/b.yaml": machines("b") });
  await becomes("a", "b");
  writeFiles(folder, { "x/y/b.yaml": machines("c") });
  await becomes("a", "c");
  writeFiles(folder, { x: null });
  await becomes("a");
});

test.each([
  ["emptied", ""],
  ["half written", machines("a")],
  ["removed", null],
])("a file that is %s for a moment removes nothing", async (_, interim) => {
  const { folder, fleet, becomes } = await following({ "a.yaml": machines("a", "b"), "k.yaml": machines("k", "l") });
  const writes = fleet.recordWrites();
  writeFiles(folder, { "a.yaml": interim });
  await sleep(600);
  writeFiles(folder, { "a.yaml": machines("a", "b", "c") });
  await becomes("a", "b", "c", "k", "l");
  expect(writes.flat()).not.toContain("Machine default/b");
});

test("a folder that is swapped for another removes nothing, and the new one is watched", async () => {
  const { parent, folder, fleet, becomes } = await following({ "a.yaml": machines("a") });
  const writes = fleet.recordWrites();
  writeFiles(parent, { "next/a.yaml": machines("a", "b") });
  renameSync(folder, path.join(parent, "old"));
  expect((await fleet.sync()).message).toContain("does not exist");
  renameSync(path.join(parent, "next"), folder);
  await becomes("a", "b");
  writeFiles(folder, { "c.yaml": machines("c") });
  await becomes("a", "b", "c");
  expect(writes.flat()).not.toContain("Machine default/a");
});

test("a link to the folder may be pointed at a new release", async () => {
  const { parent, folder, fleet, becomes } = await following({ "a.yaml": machines("a") });
  const current = path.join(parent, "current");
  symlinkSync(folder, current);
  await fleet.follow({ folder: current });
  writeFiles(parent, { "next/a.yaml": machines("a", "b") });
  symlinkSync("next", `${current}.new`);
  renameSync(`${current}.new`, current);
  await becomes("a", "b");
});

test("a restart, and a file saved again as it was, write nothing", async () => {
  const { folder, fleet } = await following({ "a.yaml": machines("a") });
  const { revision } = fleet.store.durable;
  rmSync(folder, { recursive: true });
  writeFiles(folder, { "a.yaml": machines("a"), "notes.txt": "" });
  await fleet.sync();
  await fleet.restart();
  expect(fleet.store.durable.revision).toBe(revision);
});
