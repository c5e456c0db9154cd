// The schema for editors, as a real validator reads it.
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import Ajv from "ajv";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { readManifest } from "../../src/resources/manifest.ts";
import { machine } from "../support/manifests.js";
import { drover, scratch } from "../support/server.js";

const shipped = readFileSync("dist/manifest.schema.json", "utf8");
const isValid = new Ajv({ strict: false, validateFormats: false }).compile(JSON.parse(shipped));
const documentsIn = (file) => parseAllDocuments(readFileSync(file, "utf8"));

test("every manifest of the templates and examples is valid", () => {
  const files = globSync(["templates/{huawei,qemu,simulated}/*.yaml", "examples/**/*.{yaml,yml}"]);
  const documents = files.flatMap(documentsIn).map((document) => document.toJS());
  expect(documents.length).toBeGreaterThan(10);
  for (const document of documents) expect(isValid(document), JSON.stringify(isValid.errors)).toBe(true);
});

test.each([
  ["an unknown field", { spec: { class: "small", powr: "On" } }],
  ["a missing field", { spec: {} }],
  ["no spec", { spec: undefined }],
  ["a wrong word", { spec: { class: "small", power: "Maybe" } }],
  ["a wrong type deep down", { spec: { class: "small", volumes: [{ name: "a", ephemeral: { size: [] } }] } }],
  ["a bad name", { metadata: { name: "Web_1" } }],
  ["an unknown kind", { kind: "Machin" }],
  ["an unknown version", { apiVersion: "drover/v2" }],
  ["a namespace on a kind without one", { kind: "MachinePool", spec: {} }],
])("a manifest with %s is refused, as drover refuses it", (_, fields) => {
  const document = { ...machine(), ...fields };
  expect([isValid(document), readManifest(document).manifest]).toEqual([false, undefined]);
});

test("another tool's document passes", () => {
  expect(isValid({ apiVersion: "compute.ironcore.dev/v1alpha1", kind: "Machine", spec: { machineClassRef: {} } })).toBe(
    true,
  );
});

test.each(["huawei", "qemu", "simulated"])(
  "each document of the %s template names a schema that no sync reads",
  async (name) => {
    const folder = scratch();
    await drover(["init", name, folder]);
    const text = globSync("*.yaml", { cwd: folder, absolute: true })
      .map((file) => readFileSync(file, "utf8"))
      .join("");
    const named = [...text.matchAll(/^# yaml-language-server: \$schema=(.+)\napiVersion:/gm)].map(([, file]) => file);
    expect(named).toHaveLength(text.match(/^apiVersion:/gm).length);
    for (const file of named) expect(readFileSync(path.join(folder, file), "utf8")).toBe(shipped);
    const { code, stdout, stderr } = await drover(["validate", "-f", folder]);
    expect([code, stdout + stderr]).toEqual([0, expect.not.stringContaining("skipped")]);
  },
);

test("drover schema replaces that of an earlier release", async () => {
  const file = path.join(scratch(), "drover.jsonschema");
  writeFileSync(file, "{}");
  await drover(["schema", path.dirname(file)]);
  expect(readFileSync(file, "utf8")).toBe(shipped);
});
