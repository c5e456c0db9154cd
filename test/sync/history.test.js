import { readdirSync, rmSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { perform } from "../../src/apply/perform.ts";
import { restoreDisks } from "../../src/apply/rollback.ts";
import { decideDeclaration, decidePrune } from "../../src/apply/steps.ts";
import { FileJournal } from "../../src/drivers/simulated/journal.ts";
import { isReady } from "../../src/resources/object.ts";
import { Machine, Source, Volume } from "../../src/resources/registry.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { Git } from "../../sync/git/git.ts";
import { Archive } from "../../sync/history/archive.ts";
import { historyOf, logCommit, rollbackTarget } from "../../sync/history/log.ts";
import { git, makeRepository } from "../support/git.js";
import { machines } from "../support/git-engine.js";
import { BASE, startFleet } from "../support/git-fleet.js";
import { attachments, machine, manifest, volume } from "../support/manifests.js";
import { scratch, until } from "../support/server.js";
import { simulate } from "../support/simulation.js";

const names = (count) => Array.from({ length: count }, (_, n) => `m${n}`);

test("history has each commit with its author, outcome, counts and approver, and outlasts a crash", async () => {
  const fleet = await startFleet({ ...BASE, "a.yaml": machines(...names(4)) });
  const { attemptedRevision: bad } = await fleet.push({ "bad.yaml": "kind: Machine\nspec: {}\n" });
  const sources = await fleet.server.drover(["get", "sources", "--no-headers"]);
  expect(sources.stdout).toMatch(/^default .* is refused: bad.yaml:1:1: .{1,80} \(and 2 more\)\n$/);
  const { work, bare } = fleet.repository;
  git(work, "rm", "a.yaml", "bad.yaml");
  git(work, "commit", "--author", "ops <ops@example.com>", "-m", "Retire \u001b[31mall", "-m", "The body.");
  git(work, "push", bare, "HEAD");
  const { hold } = await fleet.sync();
  expect((await fleet.client.history("default")).items[0]).toMatchObject({ outcome: "Held", cause: hold.reasons[0] });
  await fleet.client.approve("default", hold.digest);
  await fleet.start();
  await fleet.sync();

  const { items } = JSON.parse((await fleet.server.drover(["history", "-o", "json"])).stdout);
  expect(items).toMatchObject([
    {
      revision: hold.revision,
      outcome: "Applied",
      author: "ops <ops@example.com>",
      subject: "Retire ?[31mall",
      committedAt: new Date(git(work, "log", "-1", "--format=%cI")).toISOString(),
      counts: { created: 0, deleted: 4 },
      approvedBy: expect.stringContaining("admin token"),
    },
    { revision: bad, outcome: "Refused", cause: expect.stringContaining("bad.yaml:1:1") },
    { revision: fleet.first, outcome: "Applied", counts: { created: 7 } },
  ]);
  expect((await fleet.server.drover(["history"])).stdout).toMatch(/In force +4 deleted +ops +Retire .*approved by/);
});

test("a rollback goes further back each time, and its pin outlasts pushes, a force-push and a crash", async () => {
  const fleet = await startFleet({ ...BASE, "a.yaml": machines("a") });
  const { work, bare } = fleet.repository;
  expect(await fleet.server.drover(["rollback"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no earlier"),
  });
  const second = (await fleet.push({ "b.yaml": machines("b") })).revision;
  git(work, "reset", "--soft", fleet.first);
  await fleet.push({ "c.yaml": machines("c") });
  git(bare, "gc", "--prune=now");
  expect(() => git(bare, "cat-file", "-e", second)).toThrow();

  expect(await fleet.server.drover(["rollback"])).toMatchObject({ code: 0, stderr: expect.stringContaining("resume") });
  await fleet.running("a", "b");
  const newest = fleet.repository.push({ "d.yaml": machines("d") });
  await fleet.start();
  expect(await fleet.sync()).toMatchObject({ reason: "RolledBack", revision: second });
  await fleet.client.rollback("default");
  await fleet.running("a");
  expect((await fleet.server.drover(["rollback", second.slice(0, 7).toUpperCase()])).code).toBe(0);
  await expect(fleet.client.rollback("default", newest)).rejects.toThrow("is not among the last 50 commits");
  await expect(fleet.client.rollback("default", "--all")).rejects.toThrow("digits of a commit's hash");
  await fleet.running("a", "b");

  expect((await fleet.server.drover(["resume"])).code).toBe(0);
  await fleet.running("a", "b", "c", "d");
  expect((await fleet.status()).rollback).toBeUndefined();
});

test("a rollback is held like any commit, and no approval serves twice", async () => {
  const fleet = await startFleet({ ...BASE, "a.yaml": machines("a") });
  const { revision } = await fleet.push({ "more.yaml": machines(...names(3)) });
  await fleet.server.drover(["suspend", "source/default"]);
  for (let round = 0; round < 2; round++) {
    const { status } = await fleet.client.rollback("default", fleet.first);
    expect(status).toMatchObject({ revision, hold: { revision: fleet.first, effectCount: 3 } });
    await fleet.start();
    expect((await fleet.sync()).reason).toBe("Held");
    await fleet.client.approve("default", status.hold.digest);
    await fleet.running("a");
    await fleet.client.rollback("default", revision);
    await fleet.running("a", ...names(3));
  }
});

test("a commit that was approved, undone and pushed again is held again", async () => {
  const fleet = await startFleet({ ...BASE, "a.yaml": machines(...names(3)) });
  const { work, bare } = fleet.repository;
  const { hold } = await fleet.push({ "a.yaml": null });
  await fleet.client.approve("default", hold.digest);
  await fleet.running();
  git(work, "push", "--force", bare, `${fleet.first}:main`);
  await fleet.running(...names(3));
  git(work, "push", bare, "HEAD");
  expect(await fleet.sync()).toMatchObject({ reason: "Held", hold: { digest: hold.digest } });
});

test("a rollback leaves disks that have grown at their size", async () => {
  const disk = (name, size) => ({ name, ephemeral: { size } });
  const declared = (size, volumes, app) => ({
    "a.yaml": [volume("data", { size }), machine("a", { volumes, bootDiskSize: size }, { labels: { app } })],
  });
  const fleet = await startFleet({ ...BASE, ...declared("1Gi", [disk("x", "1Gi"), disk("y", "1Gi")], "old") });
  await fleet.push(declared("2Gi", [disk("y", "3Gi"), disk("x", "1Gi")], "new"));
  expect((await fleet.client.rollback("default")).status.revision).toBe(fleet.first);
  expect((await fleet.client.get(Volume, { name: "data" })).spec.size).toBe("2Gi");
  expect(await fleet.client.get(Machine, { name: "a" })).toMatchObject({
    metadata: { labels: { app: "old" } },
    spec: { bootDiskSize: "2Gi", volumes: [disk("x", "1Gi"), disk("y", "3Gi")] },
  });
});

test("a rollback brings back the very disks that its machines had, and not a namesake's", async () => {
  const db = (image, volumes = attachments.volumes) => ({ "db.yaml": [machine("db", { image, volumes })] });
  const images = ["one", "two", "three"].map((name) => manifest("Image", name, { disk: `${name}.qcow2` }));
  const fleet = await startFleet({ ...BASE, "images.yaml": images, ...db("one") });
  const approved = async ({ hold }, ...running) => {
    if (hold) await fleet.client.approve("default", hold.digest);
    await fleet.running(...running);
  };
  const rollBack = async (revision) => approved((await fleet.client.rollback("default", revision)).status, "db");
  /** The ids of what the host has outside its trash. */
  const inUse = async () => {
    const journal = new FileJournal(path.join(fleet.server.data, "simulated/journal.jsonl"), systemClock);
    await journal.load();
    return [...journal.entries].flatMap(([id, { vm, disk, trashed }]) => ((vm || disk) && !trashed ? id : [])).sort();
  };
  await fleet.running("db");
  const disks = await inUse();
  expect(disks).toHaveLength(2);

  for (const commits of [[{ "db.yaml": null }], [db("one", [])], [db("two"), db("three")]]) {
    for (const files of commits) await approved(await fleet.push(files), ...(files["db.yaml"] ? ["db"] : []));
    await until(
      async () => String(await inUse()) !== String(disks) && (await fleet.client.list(Volume)).items.every(isReady),
    );
    await rollBack(fleet.first);
    await until(async () => expect(await inUse()).toEqual(disks) ?? true);
    fleet.repository.push(db("one"));
    await fleet.server.drover(["resume"]);
  }

  await approved(await fleet.push({ "db.yaml": null }));
  const { revision } = await fleet.push({ "db.yaml": [machine("db", { image: "one", disposable: true })] });
  await fleet.running("db");
  await approved(await fleet.push({ "db.yaml": null }));
  await rollBack(revision);
  expect(disks).not.toContain((await inUse())[0]);
});

test("a rollback brings back the members of a set that were not disposable", async () => {
  const set = (replicas) => ({
    "set.yaml": [manifest("MachineSet", "db", { replicas, template: { spec: { class: "small", disposable: false } } })],
  });
  const fleet = await startFleet({ ...BASE, ...set(3) });
  const members = (count) =>
    until(async () => {
      const { items } = await fleet.client.list(Machine);
      return items.length === count && items.every(isReady) && items.map(({ metadata }) => metadata.name).sort();
    });
  const before = await members(3);
  await fleet.push(set(1));
  await members(1);
  await fleet.client.rollback("default");
  expect(await members(3)).toEqual(before);
  expect((await fleet.client.events()).items.filter(({ reason }) => reason === "Restored")).toHaveLength(2);
});

test("a machine whose deletion is still under way gets its disks back too", async () => {
  const world = await simulate();
  const declared = [...BASE["base.yaml"], machine("db", attachments)];
  await world.commit(declared);
  const idsOnHost = () => ["vm", "disk"].flatMap((sort) => world.onHost(sort).map(({ tags }) => tags.id));
  const before = idsOnHost();
  const author = { owner: { type: "source", name: "git" }, trusted: true };
  const ref = world.ref("Machine", "db");
  const pin = { since: new Date(world.clock.now()).toISOString() };
  world.store.write((draft) => {
    perform(draft, decidePrune(draft, ref, author), world.environment);
    const step = decideDeclaration(draft, declared.at(-1), author);
    perform(draft, step, world.environment);
    restoreDisks(draft, [step], pin, world.environment);
  });
  await world.settle(5000);
  expect(world.all("Event").map(({ reason }) => reason)).toContain("Destroyed");
  expect([idsOnHost(), world.get("Machine", "db").status.state]).toEqual([before, "Running"]);
});

test("without its archive, a rollback reads the repository", async () => {
  const fleet = await startFleet({ ...BASE, "a.yaml": machines("a") });
  await fleet.push({ "b.yaml": machines("b") });
  rmSync(path.join(fleet.server.data, "sources"), { recursive: true });
  expect((await fleet.client.rollback("default")).status.revision).toBe(fleet.first);
});

test("history is bounded, and refusals do not push out what can be rolled back to", async () => {
  const { store } = await simulate();
  store.write((draft) => {
    for (let n = 0; n < 60; n++) logCommit(draft, "git", { revision: `a${n}.`, outcome: "Applied" });
    for (let n = 0; n < 200; n++) logCommit(draft, "git", { revision: `r${n}.`, outcome: "Refused" });
  });
  expect(historyOf(store.head, "git")).toHaveLength(100);
  expect(rollbackTarget(store.head, "git", "a59.").revision).toBe("a58.");
  expect(() => rollbackTarget(store.head, "git", "a59.", "a9.")).toThrow("is not among");
  expect(() => rollbackTarget(store.head, "git", "a59.", "a5")).toThrow("several commits");
});

test("the archive drops what is no longer wanted, and keeps the rest whole", async () => {
  const folder = scratch();
  const { work, commit } = makeRepository(folder);
  const options = { clock: systemClock, signal: new AbortController().signal };
  const from = new Git(path.join(work, ".git"), options);
  const revisions = [commit({ "same.yaml": "same" })];
  const archive = new Archive(folder, revisions[0], { ...options, mostPacks: 3 });
  for (let n = 0; n < 4; n++) {
    revisions.unshift(commit({ "n.yaml": `${n}` }));
    await archive.keep(from, revisions[0], revisions.slice(1, 2));
  }
  expect(
    readdirSync(path.join(folder, "history-sha1.git/objects/pack")).filter((file) => file.endsWith(".pack")),
  ).toHaveLength(1);
  const snapshot = await archive.recall({ revision: revisions[1], path: "" }, {});
  expect((await snapshot.read(["same.yaml", "n.yaml"])).map(String)).toEqual(["same", "2"]);
  await expect(archive.recall({ revision: revisions[2], path: "" }, {})).rejects.toThrow();
});

test("a freeze makes commits wait, says until when, and ends by itself", async () => {
  const fleet = await startFleet({ ...BASE, "a.yaml": machines("a") });
  const freeze = (until) =>
    fleet.client.patch(
      Source,
      { name: "default" },
      { spec: { freezes: [{ until, reason: "sale" }] } },
      { force: true },
    );
  await freeze("2999-01-01T01:00:00+01:00");
  expect((await fleet.push({ "README.md": "Changes no object." })).reason).toBe("Applied");
  await fleet.start();
  const waiting = await fleet.push({ "b.yaml": machines("b") });
  expect(waiting).toMatchObject({
    reason: "Frozen",
    message: expect.stringContaining("until 2999-01-01T00:00:00Z (sale)"),
  });
  expect(await fleet.server.drover(["approve"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--break-freeze"),
  });
  await fleet.running("a");
  expect((await fleet.server.drover(["approve", "--break-freeze"])).code).toBe(0);
  expect((await fleet.push({ "c.yaml": machines("c") })).reason).toBe("Frozen");
  await fleet.running("a", "b");
  await fleet.client.rollback("default");
  await fleet.running("a");

  await fleet.server.drover(["resume", "default"]);
  const end = Date.now() + 2000;
  await freeze(new Date(end).toISOString());
  await fleet.running("a", "b", "c");
  expect(Date.now()).toBeGreaterThanOrEqual(end);
});
