import { beforeAll, expect, test } from "vitest";
import { asMarkdown, refused } from "../../src/cli/plan/report.ts";
import { Client } from "../../src/client/client.ts";
import { toWritten } from "../../src/resources/manifest.ts";
import { writeFiles } from "../support/git.js";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { startFleet } from "../support/plans.js";
import { scratch } from "../support/server.js";

const secret = (password) => manifest("Secret", "db", { stringData: { password } });
const files = (password, power = "On") => ({
  "base.yaml": [machineClass(), pool()],
  "db.yaml": [toWritten(secret(password)), machine("db-1", { userData: "boot-words", power })],
});
let fleet;
let viewer;
let env;

beforeAll(async () => {
  fleet = await startFleet(files("right"));
  const token = (await fleet.server.drover(["token", "create", "ci", "--role", "viewer"])).stdout.trim();
  viewer = new Client({ server: fleet.server.url, token });
  env = { ...fleet.server.env, DROVER_TOKEN: token };
}, 30_000);

test("a changed sensitive value is named and never shown, for an admin and for a viewer with the commit in force", async () => {
  writeFiles(fleet.work, files("other-words", "Off"));
  for (const options of [{}, { env }]) {
    const plan = await fleet.plan(["-f", "."], options);
    expect(plan.changes.map(({ fields }) => fields)).toEqual([
      [{ path: "stringData", sensitive: true }],
      [{ path: "spec.power", before: "On", after: "Off" }],
    ]);
    expect(JSON.stringify(plan)).not.toMatch(/right|other-words|boot-words/);
  }
  writeFiles(fleet.work, files("right"));
  expect(await fleet.plan(["-f", "."], { env })).toMatchObject({ code: 0, notes: [] });
});

test("a viewer without that commit is told that the values were not compared", async () => {
  const copy = scratch();
  writeFiles(copy, files("wrong"));
  expect(await fleet.plan(["-f", copy], { env })).toMatchObject({
    code: 0,
    notes: [expect.stringContaining("may not compare")],
  });
});

test("a viewer gets the same answer for a right value as for a wrong one, on every route", async () => {
  const inventory = await viewer.inventory("default");
  expect(Object.fromEntries(inventory.files)).toEqual({
    "base.yaml": expect.stringMatching(/^\w{40}$/),
    "db.yaml": "",
  });
  const answersTo = (password) => {
    const text = files(password)
      ["db.yaml"].map((each) => `---\n${JSON.stringify(each)}\n`)
      .join("");
    const proposal = { base: inventory.revision, unchanged: ["base.yaml"], changed: [["db.yaml", btoa(text)]] };
    return Promise.all([
      viewer.planCommit("default", proposal),
      viewer.planCommit("default", { ...proposal, sameSensitive: [] }),
      viewer.plan([secret(password)]),
      viewer.apply([secret(password)], { dryRun: "All", force: true }),
    ]);
  };
  expect(await answersTo("right")).toEqual(await answersTo("wrong"));
});

test("a document with several objects, only one of them sensitive, is not half pruned for a viewer", async () => {
  const list = {
    apiVersion: "v1",
    kind: "List",
    items: [toWritten(manifest("Secret", "listed", { stringData: { a: "b" } })), machineClass("listed")],
  };
  fleet.push({ "list.yaml": [list] });
  expect((await fleet.settle()).status.objects).toBe(6);
  writeFiles(fleet.work, { "list.yaml": [list, machineClass("added")] });
  expect((await fleet.plan(["-f", "."], { env })).does).toEqual(["create added"]);
});

test("in Markdown, text from files stays inside one code block, and the size is capped", () => {
  const text = "x\n```\n@everyone <img src=x>\n/merge";
  const change = (name) => ({
    kind: "Machine",
    name,
    action: "update",
    fields: [{ path: text, after: text.repeat(100) }],
  });
  const changes = [
    ...Array.from({ length: 500 }, (_, index) => change(`web-${index}`)),
    { kind: "Network", name: "lan", action: "delete" },
  ];
  const markdown = asMarkdown({ ...refused([text]), basis: "Planned.", changes, notes: [text] });
  const [before, inside, after, ...more] = markdown.split("```");
  expect(more).toEqual([]);
  expect(before + after).not.toMatch(/everyone|img|merge/);
  expect(inside).toContain("- delete Network lan");
  expect(inside).not.toMatch(/^\//m);
  expect(after).toContain("Left out for lack of room");
  expect(Buffer.byteLength(markdown)).toBeLessThan(65_536);
});
