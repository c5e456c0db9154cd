// Kustomizations and IronCore's dialect, through the comparison that a sync makes.
import fc from "fast-check";
import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { conversionOf } from "../../src/manifests/convert/conversion.ts";
import { idOf, refOf } from "../../src/resources/object.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { compare } from "../../sync/change.ts";
import { damaged, fuzz, junk, slotsIn, spot, yamlPiece } from "../support/fuzz.js";
import { documents, EPHEMERAL_VIP, ironcore, ironMachine, templatedNic } from "../support/ironcore.js";
import { machine } from "../support/manifests.js";
import { memorySnapshot, memoryTree } from "../support/memory-tree.js";
import { OVERLAYS, operations } from "../support/overlays.js";

const keys = { identities: [], hint: "" };
const read = (files, start = "", inventory = []) =>
  compare(systemClock, memorySnapshot(files, start), {
    source: "git",
    rights: [],
    keys,
    files: inventory,
    fileDeclaring: (id) => inventory.find(({ objects }) => objects.includes(id))?.metadata.name,
  });

async function expectPlaced(files) {
  const { errors = [] } = await read(files);
  for (const error of errors) expect(error).toMatch(/^[\w./-]+:[1-9]\d*:[1-9]\d*: \P{Cc}+$/u);
  return errors;
}

const overlayFile = fc.noBias(fc.constantFrom(...Object.keys(OVERLAYS)));
const piece = fc.oneof(yamlPiece, fc.constantFrom("../", "/", "$patch: delete\n", "(", "~1", "prod", "0"));
const damagedFile = overlayFile.chain((name) =>
  damaged(fc.constant(OVERLAYS[name]), piece, 2).map((text) => ({ [name]: text })),
);

fuzz("a damaged overlay gives objects, or errors with a place", 100, [damagedFile], (changed) =>
  expectPlaced({ ...OVERLAYS, ...changed }),
);

function withJunk(text, where, value) {
  const values = parseAllDocuments(text).map((document) => document.toJS());
  const slots = slotsIn(values);
  const { holder, name } = slots[where % slots.length];
  holder[name] = value;
  return documents(...values.map((each) => `${JSON.stringify(each)}\n`));
}

fuzz(
  "any value in an overlay gives objects, or errors with a place",
  100,
  [overlayFile, spot, junk],
  (name, where, value) => expectPlaced({ ...OVERLAYS, [name]: withJunk(OVERLAYS[name], where, value) }),
);

const POINTERS = [
  "/spec",
  "/spec/volumes/0",
  "/spec/volumes/-",
  "/metadata",
  "/metadata/name",
  "/metadata/annotations",
];
const pointer = fc.constantFrom(...POINTERS, "/kind", "/apiVersion", "/", "/__proto__", "/spec/volumes/9");
const op = fc.constantFrom("add", "remove", "replace", "move", "copy", "test");
const operation = fc.record({ op, path: pointer, from: pointer, value: junk });

fuzz("any JSON patch gives objects, or errors with a place", 200, [fc.array(operation, { maxLength: 3 })], (list) =>
  expectPlaced({
    "a.yaml": documents(ironMachine("a", { volumes: [{ name: "a", emptyDisk: {} }] }), JSON.stringify(machine("b"))),
    "kustomization.yaml": JSON.stringify({ resources: ["a.yaml"], namespace: "a", patches: [operations({}, ...list)] }),
  }),
);

const SECRET = ironcore("Secret", "boot", { type: "Opaque", stringData: { a: "hunter 2" }, data: { b: "hunter2=" } });
const prefix = { ephemeral: { prefixTemplate: { spec: { ipFamily: "IPv4", prefixLength: 32 } } } };
const IRONCORE = [
  SECRET,
  ironMachine("web", {
    ignitionRef: { name: "boot" },
    volumes: [{ name: "root", device: "oda", localDisk: { image: "os:1", sizeLimit: "1Gi" } }],
    networkInterfaces: [templatedNic("eth0", { ips: [prefix], virtualIP: EPHEMERAL_VIP }, { labels: { a: "b" } })],
  }),
  ironcore("MachineClass", "small", { capabilities: { cpu: 1, memory: "1Gi", gpu: 1 } }),
  ironcore("MachinePool", "rack", { spec: { providerID: "a://b" } }, { annotations: { a: "b" } }),
  ironcore("VolumeClass", "fast", { capabilities: { iops: "5k", tps: "1Mi" }, resizePolicy: "Static" }),
  ironcore("Volume", "data", { spec: { resources: { storage: "1Gi" }, dataSource: { osImage: { image: "os:1" } } } }),
  ironcore("NetworkInterface", "nic", { spec: { networkRef: { name: "lan" }, ips: [{ value: "10.0.0.1" }] } }),
  ironcore("VirtualIP", "front", { spec: { type: "Public", ipFamily: "IPv4" } }),
];

fuzz(
  "any value in IronCore's fields gives errors with a place, or an object that converts",
  500,
  [fc.noBias(fc.constantFrom(...IRONCORE)), spot, junk],
  async (text, where, value) => {
    const files = { "a.yaml": withJunk(text, where, value) };
    if ((await expectPlaced(files)).length > 0) return;
    expect((await conversionOf({ tree: memoryTree(files), start: "", shown: String, keys })).errors).toEqual([]);
  },
);

fuzz(
  "no error repeats a value of a damaged Secret or its patch",
  200,
  [damaged(fc.constant(SECRET), piece, 1)],
  async (text) => {
    const patched = {
      "a.yaml": SECRET,
      "p.yaml": text,
      "kustomization.yaml": "resources: [a.yaml]\npatches: [path: p.yaml]",
    };
    for (const files of [{ "a.yaml": text }, patched])
      expect((await expectPlaced(files)).join()).not.toMatch(/hunter ?2/);
  },
);

const one = (...values) => fc.noBias(fc.constantFrom(...values));
const mostOf = (values) => fc.oneof({ arbitrary: fc.constant(values), weight: 3 }, fc.subarray(values));
const power = one("On", "Off");
const manifest = (name) =>
  fc.oneof(
    power.map((value) => ironMachine(name, { power: value })),
    fc.constant(`${JSON.stringify(machine(name))}\n`),
  );
const resourceFile = (...names) => mostOf(names).chain((some) => fc.tuple(...some.map(manifest)));
const target = one({ name: "a" }, { name: "c" }, { name: "[ab]" }, { namespace: "x" }, { labelSelector: "l=1" });
const patch = fc.oneof(
  fc.tuple(target, power).map(([to, value]) => operations(to, { op: "add", path: "/spec/power", value })),
  one("a", "b").map((name) => operations({ name }, { op: "replace", path: "/metadata/name", value: `${name}2` })),
  target.map((to) => ({ target: to, patch: "$patch: delete" })),
  target.map((to) => ({ target: to, path: "../patch.txt" })),
);
const kustomizationOf = (...resources) =>
  fc
    .record(
      {
        resources: mostOf(resources),
        namespace: one("x", "y"),
        commonLabels: one({ l: "1" }, { l: "2" }),
        patches: fc.array(patch, { maxLength: 2 }),
      },
      { requiredKeys: ["resources"] },
    )
    .map(JSON.stringify);
const joined = (texts) => documents(...texts);
const FILES = {
  "base/one.yaml": resourceFile("a", "b").map(joined),
  "base/two.yaml": resourceFile("c", "e").map(joined),
  "prod/own.yaml": resourceFile("d").map(joined),
  "patch.txt": power.map((value) => `spec: { power: "${value}" }`),
  "base/kustomization.yaml": fc.option(kustomizationOf("one.yaml", "two.yaml"), { nil: undefined }),
  "prod/kustomization.yaml": fc.option(kustomizationOf("../base", "own.yaml"), { nil: undefined }),
  "test/kustomization.yaml": fc.option(kustomizationOf("../base", "../prod/own.yaml"), { nil: undefined }),
};
const commit = fc.oneof(...Object.entries(FILES).map(([name, text]) => fc.record({ [name]: text })));
const byId = (declared) => declared.map(({ manifest }) => [idOf(refOf(manifest)), manifest]);

fuzz(
  "after any commits, a source holds what a first reading of the last would give",
  100,
  [fc.record(FILES), fc.array(commit, { minLength: 4, maxLength: 8 }), one("", "prod")],
  async (first, commits, start) => {
    const [files, inventory, objects] = [{}, new Map(), new Map()];
    for (const changed of [first, ...commits]) {
      const present = Object.entries(Object.assign(files, changed)).filter(([, text]) => text !== undefined);
      const fresh = await read(Object.fromEntries(present), start);
      const { change, errors } = await read(Object.fromEntries(present), start, [...inventory.values()]);
      if (fresh.errors) expect(errors).toBeDefined();
      else if (errors) expect(errors[0]).toContain("which would remove");
      if (!change) continue;
      for (const { metadata } of change.removed) inventory.delete(metadata.name);
      for (const file of change.written) inventory.set(file.metadata.name, file);
      for (const id of change.prune) objects.delete(id);
      for (const [id, each] of byId(change.declare)) objects.set(id, each);
      expect(objects).toEqual(new Map(byId(fresh.change.declare)));
      expect([change.objects, change.skipped]).toEqual([fresh.change.objects, fresh.change.skipped]);
    }
  },
);
