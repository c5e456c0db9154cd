// Whatever Git does and however files are written, no machine is deleted or restarted. One fleet goes through it all.
import { renameSync, symlinkSync } from "node:fs";
import path from "node:path";
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { Machine } from "../../src/resources/registry.ts";
import { git, writeFiles } from "../support/git.js";
import { startFleet } from "../support/git-fleet.js";
import { machineClass, pool } from "../support/manifests.js";
import { until } from "../support/server.js";

const head = (kind, name) => `apiVersion: drover/v1\nkind: ${kind}\nmetadata:\n  name: ${name}\n`;
const web = (spec = '  class: small\n  power: "On"\n', labels = "") =>
  `${head("Machine", "web")}${labels}spec:\n${spec}`;
const sized = (name, memory) => `${head("MachineClass", name)}spec: { cpu: 2, memory: ${memory} }\n`;
const FILES = {
  "fleet/pool.yaml": [pool()],
  "fleet/small.yaml": sized("small", "4Gi"),
  "fleet/metric.yaml": sized("metric", "4000000000"),
  "fleet/db.yaml": `${head("Machine", "db")}spec: { class: metric }\n`,
  "fleet/web.yaml": web(),
};

let fleet, work, bare, lives;

beforeAll(async () => {
  fleet = await startFleet(FILES, ["--path", "fleet"]);
  ({ work, bare } = fleet.repository);
  await fleet.running("db", "web");
  lives = await fleet.lives();
}, 30_000);

afterEach(async () => {
  expect(await fleet.lives()).toEqual(lives);
  git(work, "reset", "--hard", fleet.first);
  git(work, "clean", "-ffdx");
  git(work, "push", "--force", bare, "HEAD");
  expect(await fleet.sync()).toMatchObject({ reason: "Applied", revision: fleet.first });
  expect(await fleet.lives()).toEqual(lives);
});

async function applies(files) {
  expect(await fleet.push(files)).toMatchObject({
    reason: "Applied",
    revision: git(work, "rev-parse", "HEAD"),
    objects: 5,
  });
}

async function refused(files, ...errors) {
  expect(await fleet.push(files)).toMatchObject({
    reason: "Refused",
    revision: fleet.first,
    errors: errors.map((error) => expect.stringMatching(error)),
  });
}

describe("Git as it really behaves", () => {
  test("an outage, with a crash of the server in it", async () => {
    renameSync(bare, `${bare}.away`);
    await fleet.start();
    expect(await fleet.sync()).toMatchObject({ reason: "Unreadable", revision: fleet.first });
    renameSync(`${bare}.away`, bare);
  });

  test("a force-push of unrelated history", async () => {
    const rewritten = git(work, "commit-tree", "-m", "Start over", "HEAD^{tree}");
    git(work, "push", "--force", bare, `${rewritten}:main`);
    expect(await fleet.sync()).toMatchObject({ reason: "Applied", revision: rewritten });
  });

  test("a force-push that leaves no manifests", async () => {
    expect((await fleet.push({ fleet: null, "README.md": "" })).reason).toBe("Refused");
    expect((await fleet.push({ "fleet/README.md": "" })).reason).toBe("Held");
  });

  test("a deleted branch", async () => {
    git(bare, "update-ref", "-d", "refs/heads/main");
    expect((await fleet.sync()).message).toContain("the branch main does not exist");
  });

  test("lock files left by a crash", async () => {
    fleet.repository.push({ "fleet/web.yaml": `# edited\n${web()}` });
    const locks = ["refs/heads/main.lock", "packed-refs.lock", "index.lock", "HEAD.lock"];
    writeFiles(bare, Object.fromEntries(locks.map((lock) => [lock, ""])));
    await fleet.start();
    expect(await fleet.sync()).toMatchObject({ reason: "Applied", revision: git(work, "rev-parse", "HEAD") });
    writeFiles(bare, Object.fromEntries(locks.map((lock) => [lock, null])));
  });

  test.each([
    ["a file", "../shared/web.yaml", "web.yaml"],
    ["a folder", "../shared", "more"],
  ])("a manifest that moves behind a symbolic link to %s", async (_, target, name) => {
    writeFiles(work, { "fleet/web.yaml": null });
    symlinkSync(target, path.join(work, "fleet", name));
    await applies({ "shared/web.yaml": web() });
  });

  test.each([
    ["out of the repository", "../../web.yaml"],
    ["to nothing", "gone.yaml"],
    ["to itself", "web.yaml"],
  ])("a symbolic link that leads %s", async (_, target) => {
    writeFiles(work, { "fleet/web.yaml": null });
    symlinkSync(target, path.join(work, "fleet/web.yaml"));
    await refused({}, /^fleet\/web.yaml:1:1: the symbolic link/);
  });

  test("a manifest that moves into a submodule", async () => {
    git(work, "clone", ".", "fleet/vendor");
    await refused({ "fleet/web.yaml": null }, /^fleet\/vendor:1:1: is a submodule/);
  });

  test("a monorepo with unrelated YAML", async () => {
    await applies({
      "charts/app/templates/pod.yaml": "{{- if .Values.pod }}",
      "fleet/.github/workflows/ci.yml": "on: push\njobs: { test: { steps: [{ run: make }] } }\n",
      "fleet/k8s.yaml":
        "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n---\napiVersion: cluster.x-k8s.io/v1beta1\nkind: Machine\nmetadata: { name: web }\n",
      "fleet/playbook.yml": "- hosts: all\n  vars: { token: !vault x }\n",
      "fleet/tsconfig.jsonc": "// A comment.\n{}",
      "fleet/web.yaml~": web(),
      "fleet/package.json": '{ "name": "x" }',
    });
    expect((await fleet.status()).skipped).toBe(5);
  });

  test.each([
    ["a misspelt apiVersion", web().replace("drover/v1", "drovr/v1")],
    ["no apiVersion", web().replace(/.*\n/, "")],
    ["a lost head", web().replace(/.*(?=spec)/s, "")],
    ["an indentation too many", `web:\n${web().replace(/^(?=.)/gm, "  ")}`],
    ["a Git LFS pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 120\n"],
    ["conflict markers", `<<<<<<< HEAD\n${web()}=======\n${web()}>>>>>>> topic\n`],
    ["a lost document marker", sized("other", "1Gi") + web()],
    ["binary content", Buffer.from([0x41, 0x42, 0, 0xff])],
  ])("a manifest with %s is not skipped", async (_, content) => {
    const { reason, errors } = await fleet.push({ "fleet/web.yaml": content });
    expect([reason, errors[0]]).toEqual(["Refused", expect.stringMatching(/^fleet\/web.yaml:\d+:\d+: /)]);
  });

  test.each(["web.yaml ", "web.ymal", "web.yam", "web.yamll", "web.jsonc"])(
    "a manifest that is renamed to %j is not skipped",
    async (name) => {
      await refused({ "fleet/web.yaml": null, [`fleet/${name}`]: web() }, /^fleet\/web.*:1:1: mentions drover\/v1/);
    },
  );
});

describe("files as people really write them", () => {
  test.each([
    [
      "anchors and merge keys",
      {
        "fleet/db.yaml": null,
        "fleet/web.yaml":
          "- &web { apiVersion: drover/v1, kind: Machine, metadata: { name: web }, spec: &spec { class: small } }\n- <<: *web\n  metadata: { name: db }\n  spec: { <<: *spec, class: metric }\n",
      },
    ],
    ["a BOM", { "fleet/web.yaml": `\uFEFF${web()}` }],
    ["CRLF", { "fleet/web.yaml": web().replaceAll("\n", "\r\n") }],
    ["UTF-16", { "fleet/web.yaml": Buffer.from(`\uFEFF${web()}`, "utf16le") }],
    ["empty documents", { "fleet/web.yaml": `---\n---\n${web()}---\n` }],
    ...["YAML", "Yml"].map((extension) => [
      `the extension ${extension}`,
      { "fleet/web.yaml": null, [`fleet/web.${extension}`]: web() },
    ]),
    ["the extension JSON", { "fleet/small.yaml": null, "fleet/small.JSON": JSON.stringify(machineClass()) }],
    ...["on", "ON"].map((power) => [
      `power: ${power}`,
      { "fleet/web.yaml": web(`  class: small\n  power: ${power}\n`) },
    ]),
    ...["4gi", "4GiB", "4096Mi"].map((memory) => [`${memory} for 4Gi`, { "fleet/small.yaml": sized("small", memory) }]),
    ...["4G", "4GB", "4 gb"].map((memory) => [
      `${memory} for 4000000000`,
      { "fleet/metric.yaml": sized("metric", memory) },
    ]),
  ])("%s", (_, files) => applies(files));

  test("unquoted digits in a text field are kept exactly", async () => {
    await applies({
      "fleet/web.yaml": web(
        undefined,
        "  labels: { a: 1.10, b: 007, c: 0x1F, d: 1e3, e: 12345678901234567890, 010: no }\n",
      ),
    });
    const { labels } = (await fleet.client.get(Machine, { name: "web" })).metadata;
    expect(labels).toEqual({ a: "1.10", b: "007", c: "0x1F", d: "1e3", e: "12345678901234567890", "010": "no" });
  });

  test("a size without a unit is refused, not guessed at", async () => {
    await refused(
      { "fleet/small.yaml": sized("small", 4) },
      /^fleet\/small.yaml:5:\d+: MachineClass small: spec.memory: must be a size with a unit/,
    );
  });

  test("a misspelt field or kind suggests the right one, and all errors come at once", async () => {
    await refused(
      {
        "fleet/db.yaml": FILES["fleet/db.yaml"].replace("Machine", "Machin"),
        "fleet/web.yaml": web("  class: small\n  powr: Off\n  protect: maybe\n"),
        "fleet/x.yaml": "a: [",
      },
      /^fleet\/db.yaml:2:1: .*did you mean Machine\?/,
      /^fleet\/web.yaml:8:3: .*must be true or false/,
      /^fleet\/web.yaml:7:3: .*did you mean power\?/,
      /^fleet\/x.yaml:1:/,
    );
  });
});

test("a restart would have been noticed", async () => {
  const other = await startFleet(FILES);
  await other.running("db", "web");
  const before = await other.lives();
  await other.push({ "fleet/small.yaml": sized("small", "8Gi") });
  await until(async () => (await other.lives()).web.readySince !== before.web.readySince);
  expect((await other.lives()).db).toEqual(before.db);
});
