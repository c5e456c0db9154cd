// init and validate, which need no server.
import fs from "node:fs";
import path from "node:path";
import { globSync } from "tinyglobby";
import { beforeEach, expect, test } from "vitest";
import { scratch } from "../support/server.js";
import { drover, startDrover } from "./drover.js";

const CLASS = "apiVersion: drover/v1\nkind: MachineClass\nmetadata: { name: small }\nspec:\n  cpu: 1\n  memory: 1Gi\n";

let cwd;
const run = (...args) => drover(args, { cwd });
const inside = (...names) => path.join(cwd, ...names);

beforeEach(() => {
  cwd = scratch();
});

test.each(fs.readdirSync("templates"))("the %s template is written beside .git, and is valid", async (template) => {
  fs.mkdirSync(inside("fleet/.git"), { recursive: true });
  expect(await run("init", template, "fleet")).toMatchObject({ code: 0, stdout: expect.stringContaining("cd fleet") });
  expect(await run("validate", "-f", "fleet")).toMatchObject({ code: 0 });
});

test("every example with manifests is valid", async () => {
  const examples = new Set(globSync("examples/*/**/*.{yaml,yml}").map((file) => file.split("/", 2).join("/")));
  for (const example of examples) expect(await drover(["validate", "-f", example])).toMatchObject({ code: 0 });
});

test("no template has a .gitignore, which npm would leave out of the package", () => {
  expect(globSync("templates/**/.gitignore", { dot: true })).toEqual([]);
});

test("init writes the qemu template unless told otherwise", async () => {
  await run("init", "fleet");
  expect(fs.readdirSync(inside("fleet"))).toEqual([
    ".gitignore",
    "drover.jsonschema",
    "infrastructure.yaml",
    "machines.yaml",
  ]);
  const { items } = JSON.parse((await run("validate", "-f", "fleet", "-o", "json")).stdout);
  expect(items.find(({ kind }) => kind === "MachinePool").spec.driver).toBe("qemu");
});

test.each(["templates/qemu", "examples/debian/manifests"])("in %s, Ready means that ssh can follow", async (folder) => {
  const { items } = JSON.parse((await drover(["validate", "-f", folder, "-o", "json"])).stdout);
  expect(items.find(({ kind }) => kind === "Machine").spec.readiness).toEqual({ tcp: { port: 22 } });
});

test("init writes nothing if one of its files exists", async () => {
  fs.writeFileSync(inside("machines.yaml"), "mine");
  expect(await run("init", "simulated", ".")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already has machines.yaml"),
  });
  expect(fs.readdirSync(cwd)).toEqual(["machines.yaml"]);
  expect(fs.readFileSync(inside("machines.yaml"), "utf8")).toBe("mine");
});

test.each([
  [["simulted", "fleet"], "did you mean simulated?"],
  [["../src", "fleet"], "unknown template"],
  [["simulated"], "name a folder too"],
  [[], "name a folder"],
])("init %j is refused", async (args, message) => {
  expect(await run("init", ...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(fs.readdirSync(cwd)).toEqual([]);
});

test("validate gives file, line and cause", async () => {
  fs.writeFileSync(inside("a.yaml"), `${CLASS}  resorces: {}\n`);
  const { code, stdout, stderr } = await run("validate", "-f", "a.yaml", "-o", "json");
  expect(stderr).toMatch(/^a.yaml:7:3: .*unknown field "resorces"; did you mean resources\?\n/);
  expect([code, stdout]).toEqual([1, ""]);
});

test("an object declared under two -f paths is refused", async () => {
  for (const file of ["a.yaml", "b.yaml"]) fs.writeFileSync(inside(file), CLASS);
  const { code, stderr } = await run("validate", "-f", "a.yaml", "-f", "b.yaml");
  expect([code, stderr]).toEqual([
    1,
    expect.stringContaining("b.yaml:1:1: MachineClass small: duplicate; also declared at a.yaml:1:1"),
  ]);
});

test("validate reads standard input and prints the written form", async () => {
  const secret = {
    apiVersion: "drover/v1",
    kind: "Secret",
    metadata: { name: "a", namespace: "b" },
    stringData: { k: "v" },
  };
  const { child, ended } = startDrover(["validate", "-f", "-", "-o", "json"]);
  child.stdin.end(JSON.stringify(secret));
  expect(JSON.parse((await ended).stdout)).toEqual({ items: [secret] });
});
